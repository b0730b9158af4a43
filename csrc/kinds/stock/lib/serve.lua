-- Gives what is available to the oldest waiting orders that it is enough for, or expires them all once the sale has
-- closed. The functions are those of catch_up.lua. Returns whether there may be more to do.
return function(ledger, stock, range, read, move)
  local key, BAND, format = stock.waiting, require("kinds.stock.lib.band"), string.format

  -- Returns whether it moved any.
  local function serve_the_front()
    local ids =
      range(key, "-inf", format("(%d", BAND), math.min(ledger.spare, stock.is_closed and 50 or stock.available))
    for at, member in ipairs(ids) do
      ids[at] = string.sub(member, 2)
    end
    local stored, waiting = ids[1] and redis.call("HMGET", stock.orders, unpack(ids)), stock.w
    ledger.work = ledger.work + 3
    for at, id in ipairs(ids) do
      local order = read(stock, id, stored[at])
      if ledger.spare <= 0 or not stock.is_closed and order.count > stock.available then
        break
      end
      move(order, stock.is_closed and "e" or "r")
    end
    return stock.w < waiting
  end

  -- Compares the first order of each count that fits. No waiting order is for more than 100.
  local function oldest_that_fits()
    local count, beyond, id, turn = 0, format("(%d", (math.min(stock.available, 100) + 1) * BAND), nil, BAND
    while true do
      local first =
        redis.call("ZRANGEBYSCORE", key, format("%d", (count + 1) * BAND), beyond, "WITHSCORES", "LIMIT", "0", "1")
      if not first[1] then
        return id
      elseif first[2] % BAND < turn then
        id, turn = string.sub(first[1], 2), first[2] % BAND
      end
      count, ledger.spare = math.floor(first[2] / BAND), ledger.spare - 0.3
    end
  end

  while stock.w > 0 and (stock.is_closed or stock.available > 0 and not stock.stopped) do
    if ledger.spare <= 0 then
      return true
    elseif not serve_the_front() then
      local id = oldest_that_fits()
      if not id then
        break
      end
      move(read(stock, id), "r")
      ledger.spare = ledger.spare - 2
    end
  end
  return false
end
