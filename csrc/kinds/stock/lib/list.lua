-- Enters an order in the wait list, or takes it out. It stands there twice: by its turn, and by its count and turn. An
-- order that joins has "@<span>" as its extra, which gains ",<turn>".
return function(ledger, order, joins)
  local stock, by_turn, by_count = order.stock, "t" .. order.id, "c" .. order.id
  local key = stock.keys.waiting
  if joins then
    local turn = stock.turns + 1
    local turn_text = string.format("%d", turn)
    stock.turns, stock.w, order.place, order.extra = turn, stock.w + 1, stock.w + 1, order.extra .. "," .. turn_text
    ledger.set(stock, "turns", turn_text)
    ledger.add("ZADD", key, turn_text, by_turn)
    ledger.add("ZADD", key, string.format("%d", order.count * require("kinds.stock.lib.band") + turn), by_count)
  else
    stock.w = stock.w - 1
    ledger.remove("ZREM", key, by_turn)
    ledger.remove("ZREM", key, by_count)
  end
  ledger.set(stock, "waiting", string.format("%d", stock.w))
end
