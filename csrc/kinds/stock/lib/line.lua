-- Reads the terms of a call on one stock, which rl_order_terms spells, as a line:
--
--   stock, action, count, span   `count` is what a refund keeps, and `span` in milliseconds
--   limit, units, details        or nil
--   objection                    the refusal if the terms do not suit the stock
--   places, late, waits, removes, in_doubt
--
-- The caller adds `order`. The stock may be nil.
return function(ledger, stock, terms)
  local action, count, limit, span, flags, seen, units, data =
    string.match(terms, "^(%a+) (%d+) (%d+) (%d+) (%a*) ([^ ]*) ([^ ]*)(.*)$")
  local line = {
    stock = stock,
    action = action,
    places = action == "buy" or action == "reserve",
    count = tonumber(count),
    span = tonumber(span),
    limit = limit ~= "0" and tonumber(limit),
    units = units ~= "" and units,
    details = data ~= "" and count .. data,
    order = false,
  }
  if flags ~= "" then
    line.late, line.waits = string.find(flags, "l"), string.find(flags, "w")
    line.removes, line.in_doubt = string.find(flags, "r"), string.find(flags, "d")
  end
  if stock then
    local verify = require("kinds.stock.lib.verify")
    verify(ledger, stock, seen)
    if stock.limit and not (line.limit and line.limit < stock.limit) then
      line.limit = stock.limit
    end
    if not stock.shelf and (line.units or line.removes) then
      line.objection = require("kinds.stock.lib.not_named")
    elseif stock.shelf and line.count > 100 and action ~= "refund" then
      line.objection = { ok = "config an order has at most 100 named units" }
    end
  end
  return line
end
