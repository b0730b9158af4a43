-- Repeats, changes or reads an order that exists in each of some lines, where it is alike. Returns nothing, or a
-- refusal and the line at fault. `place` is place.lua.
return function(ledger, lines, buyer, place)
  local first = lines[1]
  local action, order = first.action, first.order
  if not order then
    return { ok = "no_order" }
  elseif action == "order" then
    return
  elseif first.places then
    return require("kinds.stock.lib.place_again")(ledger, lines, buyer)
  end
  local state, keep = order.state, action == "refund" and first.count or 0
  local goal = action == "extend" and "r" or (action == "confirm" or keep > 0) and "s" or "c"
  local is_open = state == "r" or state == "w" and goal == "c"
  local moves = is_open and action ~= "refund" or state == "s" and goal == "c" and action ~= "unreserve"
  if first.late and (state == "c" or state == "e" and not string.find(order.extra, "^@")) then
    return require("kinds.stock.lib.sell_late")(ledger, lines, place)
  elseif state == "s" and keep > 0 then
    local refusal = first.units and require("kinds.stock.lib.keep_units")(order, first.units)
    if refusal then
      return refusal
    end
    moves = keep < order.count
  elseif not moves and state ~= goal then
    local code = ({ s = "sold", c = "cancelled", e = "expired", w = action ~= "refund" and "waiting" })[state]
    return { ok = code or "not_sold" }
  end
  for at = 1, moves and #lines or 0 do
    ledger.made.move(lines[at].order, goal, goal == "r" and ledger.now + first.span, keep > 0 and keep, first.removes)
  end
end
