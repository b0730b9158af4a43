-- Puts the units that a refund keeps first among an order's. Returns the refusal for one that it does not hold, or nil.
return function(order, units)
  local wanted, kept, others = {}, {}, {}
  for name in string.gmatch(units, "[^,]+") do
    wanted[name] = true
  end
  for name in string.gmatch(string.sub(order.extra, 2), "[^,]+") do
    if wanted[name] and #kept + #others < order.count then
      kept[#kept + 1], wanted[name] = name, nil
    else
      others[#others + 1] = name
    end
  end
  for name in string.gmatch(units, "[^,]+") do
    if wanted[name] then
      return { ok = "no_unit =" .. name }
    end
  end
  order.extra = string.sub(order.extra, 1, 1)
    .. table.concat(kept, ",")
    .. (others[1] and "," or "")
    .. table.concat(others, ",")
end
