-- A late confirm of an order that has expired or been cancelled, for settle.lua. A refusal is final: the order is
-- cancelled, and the refusal ends with " @" and the stocks' marks, which has replicas confirm it.
return function(ledger, lines, place)
  local extras, refusal, at_fault = {}, nil, nil
  local is_cancelled = lines[1].order.state == "c"
  for at, line in ipairs(is_cancelled and {} or lines) do
    local order = line.order
    if line.stock.stopped then
      return line.stock.shut, at
    elseif not refusal then
      local units, replies = string.match(order.extra, "^=(.*)"), {}
      local wanted = { stock = line.stock, limit = line.limit, count = order.count, units = units, late = true }
      place(ledger, wanted, { "" }, { order.buyer }, replies, 1, 1, true)
      at_fault, refusal, extras[at] = at, replies[1], wanted.extra
    end
  end
  if refusal and refusal.err then
    return refusal, at_fault
  end
  local marks = {}
  for at, line in ipairs(lines) do
    if not is_cancelled then
      line.order.extra = refusal and line.order.extra or extras[at]
      ledger.orders().move(line.order, refusal and "c" or "s")
    end
    marks[at] = line.stock.mark or string.match(line.stock.history, "^[^ ]*")
  end
  if refusal or is_cancelled then
    return { ok = (refusal and refusal.ok or "cancelled") .. " @" .. table.concat(marks, ",") }, at_fault
  end
end
