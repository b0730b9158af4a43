-- A late confirm of an order that has expired or been cancelled, for settle.lua. A refusal is final: the order is
-- cancelled, and the refusal ends with " @" and the stocks' marks, which has replicas confirm it.
return function(ledger, lines)
  local admit, extras, refusal, at_fault = require("kinds.stock.lib.admit")(ledger), {}, nil, nil
  local is_cancelled = lines[1].order.state == "c"
  for at, line in ipairs(is_cancelled and {} or lines) do
    local order = line.order
    if line.stock.stopped then
      return line.stock.shut, at
    elseif not refusal then
      local units, _ = string.match(order.extra, "^=(.*)"), nil
      local wanted = { stock = line.stock, limit = line.limit, count = order.count, units = units }
      at_fault, refusal, _, extras[at] = at, admit(wanted, order.buyer)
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
    marks[at] = line.stock.mark
  end
  if refusal or is_cancelled then
    return { ok = (refusal and refusal.ok or "cancelled") .. " @" .. table.concat(marks, ",") }, at_fault
  end
end
