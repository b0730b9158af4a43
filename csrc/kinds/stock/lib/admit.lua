-- Makes the function that says why a line's stock has no room for `line.count` more items, or for `line.units`. If it
-- has room, the function returns nil, the buyer's items, and the order's extra. It sweeps only if that could matter.
return function(ledger)
  local OVER_LIMIT, SOLD_OUT, bought = { ok = "over_limit" }, { ok = "sold_out" }, ledger.bought

  local function admit(line, buyer, item, has_swept)
    local stock, limit, refusal = line.stock, line.limit, nil
    local has = limit and buyer ~= "" and bought(stock, buyer, item)
    if has and has + line.count > limit then
      refusal = OVER_LIMIT
    elseif line.units then
      refusal = stock.shelf.check(line.units)
    elseif stock.available < line.count then
      refusal = SOLD_OUT
    end
    if not stock.is_current then
      -- Waiting orders come first, and a unit that has lapsed regains its place.
      local must_wait = refusal or stock.w > 0
      if must_wait and has_swept then
        return require("kinds.stock.lib.again")
      elseif not has_swept and (must_wait or stock.shelf) then
        ledger.orders().catch_up(stock)
        return admit(line, buyer, item, true)
      end
    end
    if refusal then
      return refusal, has
    end
    return nil, has, not stock.shelf and "" or line.units and "=" .. line.units or ";" .. stock.shelf.pick(line.count)
  end

  return admit
end
