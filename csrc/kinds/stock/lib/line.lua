-- Reads the terms of a call on one stock, which rl_order_terms spells, as a line:
--
--   stock, action, places, count, count_text   `count` is what a refund keeps
--   span                                       in milliseconds
--   limit, units, details                      or false
--   objection                                  the refusal if the terms do not suit the stock
--   late, waits, removes, in_doubt
--
-- place.lua adds the fields of an order, and settle.lua needs `order`. The stock may be nil.
return function(ledger, stock, terms)
  local action, count, limit, span, flags, seen, units, data =
    string.match(terms, "^([^ ]*) ([^ ]*) ([^ ]*) ([^ ]*) ([^ ]*) ([^ ]*) ([^ ]*)(.*)$")
  -- stylua: ignore
  local line = {
    stock = stock, action = action, places = action == "buy" or action == "reserve", count_text = count,
    count = count == "1" and 1 or count + 0, span = action == "reserve" and stock and stock.span or span,
    limit = limit ~= "0" and limit + 0, units = units ~= "" and units, details = data ~= "" and count .. data,
  }
  if flags ~= "" then
    line.late, line.waits = string.find(flags, "l"), string.find(flags, "w")
    line.removes, line.in_doubt = string.find(flags, "r"), string.find(flags, "d")
  end
  if stock then
    if seen ~= "" and string.find(stock.history, seen, 1, true) ~= 1 then
      local verify = require("kinds.stock.lib.verify")
      verify(ledger, stock, seen)
    end
    if stock.limit and not (line.limit and line.limit < stock.limit) then
      line.limit = stock.limit
    end
    if not stock.shelf and (line.units or line.removes) then
      line.objection = require("kinds.stock.lib.not_named")
    elseif stock.shelf and flags ~= "" and string.find(flags, "a") then
      line.objection = { ok = "config a string could be a count or a unit: give a number, or a list of names" }
    elseif stock.shelf and line.count > 100 and action ~= "refund" then
      line.objection = { ok = "config an order has at most 100 named units" }
    end
  end
  return line
end
