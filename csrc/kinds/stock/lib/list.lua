-- Enters an order in the wait list, or takes it out. It stands there twice: by its turn, and by its count and turn.
-- Returns its extra, which for one that joins goes from "@<span>" to "@<span>,<turn>".
return function(ledger, stock, id, count, extra, joins)
  local key, format, set = stock.waiting, string.format, require("kinds.stock.lib.set")
  stock.w = stock.w + (joins and 1 or -1)
  set(stock, "waiting", format("%d", stock.w))
  if not joins then
    ledger.queue("removals", "ZREM", key, "t" .. id)
    ledger.queue("removals", "ZREM", key, "c" .. id)
    return extra
  end
  stock.turns = stock.turns + 1
  local turn = format("%d", stock.turns)
  set(stock, "turns", turn)
  ledger.queue("additions", "ZADD", key, turn, "t" .. id)
  ledger.queue("additions", "ZADD", key, format("%d", count * require("kinds.stock.lib.band") + stock.turns), "c" .. id)
  return extra .. "," .. turn
end
