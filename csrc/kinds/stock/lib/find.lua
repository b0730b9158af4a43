-- The order as it stands now, or nil. Where the order of units or of waiting orders matters, what is due comes first.
return function(ledger, stock, id)
  if not stock.is_current and (stock.shelf or stock.w > 0) then
    ledger.catch_up(stock)
  end
  local order, now = stock.known[id] ~= false and ledger.read(stock, id), ledger.now
  if not order then
    return nil
  elseif order.state == "r" and order.ends <= now or order.state == "w" and stock.is_closed then
    ledger.move(order, "e")
  elseif order.state == "r" and order.ends > now + stock.longest and order.ends <= stock.furthest then
    ledger.move(order, "r", now + stock.longest)
  end
  order.changed = false
  return order
end
