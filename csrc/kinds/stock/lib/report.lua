-- The reply for one order: "<1 if it changed, or 0> <the stock's mark, or -> <the order as it is stored>". If there are
-- details or a place in the wait list, it is a list of those three.
return function(ledger, order)
  local stock, place = order.stock, order.place
  local text = (order.changed and "1 " or "0 ") .. (stock.mark or "-") .. " " .. order.text
  if order.state == "w" and not place then
    ledger.flush()
    place = redis.call("ZCOUNT", stock.keys.waiting, "-inf", string.match(order.extra, "%d+$"))
  end
  return (order.details or place) and { text, order.details or false, place } or text
end
