-- Makes the function that buys or reserves one order in each of some lines. Their orders are all absent, or alike. It
-- returns nothing, or a refusal and the line at fault. `earlier(item)` is what another copy of the request was told.
return function(ledger, earlier)
  local shortage, move = require("kinds.stock.lib.shortage")(ledger), ledger.move

  return function(lines, id, buyer, item)
    local first = lines[1]
    if first.order then
      return require("kinds.stock.lib.place_again")(ledger, lines, buyer, earlier, item)
    end
    local state, span = first.action == "buy" and "s" or "r", nil
    for at = 1, #lines do
      local line = lines[at]
      local stock = line.stock
      local refusal = stock.shut
        or buyer == "" and stock.limit and {
          ok = "config the order needs a buyer, since the stock has a per_buyer rule",
        }
        or shortage(line, buyer, line.count, line.units)
      if refusal and not (line.waits and refusal.ok == "sold_out" and stock.w < (stock.wait_list or 0)) then
        return refusal, at
      elseif refusal then
        state, line.extra = "w", string.format("@%d", stock.span or line.span)
      elseif state == "r" and not (span and span < (stock.span or line.span)) then
        span = stock.span or line.span
      end
    end
    local refusal = earlier(item)
    if refusal then
      return { ok = refusal }
    elseif not first.stock.is_touched then
      ledger.touch(first.stock)
    end
    if ledger.full then
      return ledger.full
    end
    for at = 1, #lines do
      local line = lines[at]
      -- stylua: ignore
      line.order = {
        stock = line.stock, id = id, count = line.count, extra = line.extra, buyer = buyer, details = line.details,
        state = false, ends = false, text = false, changed = false,
      }
      move(line.order, state, span and ledger.now + span)
    end
  end
end
