-- Repeats the placing of an order that exists, for settle.lua.
return function(ledger, lines, buyer)
  for at, line in ipairs(lines) do
    local order = line.order
    local original = order.details and string.match(order.details, "^%d+") or order.count
    if order.buyer ~= buyer or tonumber(original) ~= line.count then
      return { ok = "conflict" }, at
    end
    local had = line.units and "," .. string.sub(order.extra, 2) .. ","
    for name in string.gmatch(line.units or "", "[^,]+") do
      if string.find(order.extra, "^@") or not string.find(had, "," .. name .. ",", 1, true) then
        return { ok = "conflict" }, at
      end
    end
  end
  local state, buys = lines[1].order.state, lines[1].action == "buy"
  if state == "e" or state == "c" or state == "w" and buys then
    return { ok = state == "e" and "expired" or state == "c" and "cancelled" or "waiting" }
  end
  for _, line in ipairs(state == "r" and buys and lines or {}) do
    ledger.made.move(line.order, "s")
  end
end
