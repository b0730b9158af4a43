-- Makes the function that says why a line's stock has no room for an order that holds no items yet. If it has room, the
-- function returns nil and sets line.extra to the order's units. It sweeps only if that could help.
return function(ledger)
  local OVER_LIMIT, SOLD_OUT, bought = { ok = "over_limit" }, { ok = "sold_out" }, ledger.bought

  local function shortage(line, buyer, count, units, has_swept)
    local stock, limit, refusal = line.stock, line.limit, nil
    if limit and buyer ~= "" and bought(stock, buyer) + count > limit then
      refusal = OVER_LIMIT
    elseif units then
      refusal = stock.shelf.check(units)
    elseif stock.available < count then
      refusal = SOLD_OUT
    end
    if not stock.is_current and (refusal or stock.w > 0) then
      if has_swept then
        return require("kinds.stock.lib.again")
      end
      ledger.catch_up(stock)
      return shortage(line, buyer, count, units, true)
    elseif not refusal then
      line.extra = units and "=" .. units or stock.shelf and ";" .. stock.shelf.pick(count) or ""
    end
    return refusal
  end

  return shortage
end
