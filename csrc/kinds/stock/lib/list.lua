-- Enters an order in the wait list, or takes it out. It stands there twice: by its turn, and by its count and turn.
-- Returns its extra, which for one that joins goes from "@<span>" to "@<span>,<turn>".
return function(ledger, stock, id, count, extra, joins)
  local key, format = stock.keys.waiting, string.format
  stock.w = stock.w + (joins and 1 or -1)
  ledger.set(stock, "waiting", format("%d", stock.w))
  if not joins then
    ledger.remove("ZREM", key, "t" .. id)
    ledger.remove("ZREM", key, "c" .. id)
    return extra
  end
  stock.turns = stock.turns + 1
  local turn = format("%d", stock.turns)
  ledger.set(stock, "turns", turn)
  ledger.add("ZADD", key, turn, "t" .. id)
  ledger.add("ZADD", key, format("%d", count * require("kinds.stock.lib.band") + stock.turns), "c" .. id)
  return extra .. "," .. turn
end
