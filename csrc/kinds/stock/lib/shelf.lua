-- The named units of a stock: one sorted set, with a band of scores for the free, the reserved and the sold.
--
-- Names are escaped, so a list of them is text with commas. An order's extra is "=" and the units that it named, or ";"
-- and those that it was given. After a partial refund it holds only the first `count` of them.
return function(ledger, stock)
  local key, BAND, format = stock.units, require("kinds.stock.lib.band"), string.format
  local shelf, scores = {}, {}
  -- The first free units, from `next_free` on, and how many to read when those run out.
  local free, next_free, ahead = {}, 1, nil

  local function score_of(name)
    if scores[name] == nil then
      scores[name] = tonumber(redis.call("ZSCORE", key, name)) or false
      ledger.work = ledger.work + 0.2
    end
    return scores[name]
  end

  -- The refusal for the first of these units that is not free, or nil.
  function shelf.check(units)
    for name in string.gmatch(units, "[^,]+") do
      local score = score_of(name)
      if not score or score >= BAND then
        return { ok = (score and "taken =" or "no_unit =") .. name }
      end
    end
  end

  -- The first free units, of which there must be enough. They stay free until an order is moved.
  function shelf.pick(count)
    if #free - next_free + 1 < count then
      ledger.flush()
      ahead = math.max(count, math.min(ahead and 4 * ahead or count * ledger.items, 200))
      local page = redis.call("ZRANGE", key, "0", format("%d", math.min(ahead, stock.available) - 1), "WITHSCORES")
      free, next_free, ledger.work = {}, 1, ledger.work + 2
      for at = 2, #page, 2 do
        free[at / 2], scores[page[at - 1]] = page[at - 1], page[at] + 0
      end
    end
    return count == 1 and free[next_free] or table.concat(free, ",", next_free, next_free + count - 1)
  end

  local function put(name, band)
    local score = score_of(name)
    local was_free = score < BAND
    if was_free and free[next_free] == name then
      next_free = next_free + 1
    elseif free[1] and (was_free or band == 0) then
      free, next_free, ahead = {}, 1, 0
    end
    scores[name], ledger.work = band and band + score % BAND or false, ledger.work + 0.4
    if band then
      ledger.queue("additions", "ZADD", key, format("%d", scores[name]), name)
    else
      ledger.queue("removals", "ZREM", key, name)
    end
  end

  -- For an order that goes from holding `before` units to `after`. Returns its first `count`, if it has any.
  function shelf.move(extra, from, state, count, before, after, removes)
    local units, at, size = string.match(extra, "^[=;](.*)"), 0, -1
    local band = state == "r" and BAND or 2 * BAND
    for name in string.gmatch(units or "", "[^,]+") do
      at = at + 1
      size = at <= count and size + 1 + #name or size
      if at > after and at <= before then
        put(name, not removes and 0)
      elseif at <= after and state ~= from then
        put(name, band)
      end
    end
    return at > count and string.sub(units, 1, size) or units
  end

  return shelf
end
