-- Takes back the reservations that have lapsed, and then serves the wait list. Returns whether there may be more to do
-- than this script has time for.
return function(ledger, stock)
  local now, format = ledger.now, string.format

  local function range(key, first, last, most)
    ledger.flush()
    return redis.call("ZRANGEBYSCORE", key, first, last, "LIMIT", "0", format("%d", math.ceil(most)))
  end

  local function move(order, state, ends)
    local work = ledger.work
    if order.state == "w" and state == "r" then
      ends = now + string.match(order.extra, "%d+")
      order.extra = stock.shelf and ";" .. stock.shelf.pick(order.count) or ""
    end
    ledger.move(order, state, ends)
    ledger.spare = ledger.spare - (ledger.work - work)
  end

  -- Moves the reservations that end in a range, and returns whether there may be more.
  local function move_range(first, last, state, ends)
    local most = math.ceil(ledger.spare)
    local ids = range(stock.reservations, first, format("%d", last), math.max(most, 1))
    if ids[2] then
      ledger.fetch(stock.orders, stock.known, ids)
    end
    for _, id in ipairs(ids) do
      if ledger.spare <= 0 then
        return true
      end
      local order = ledger.read(stock, id)
      if order and order.state == "r" then
        move(order, state, ends)
      else
        ledger.touch(stock)
        ledger.remove("ZREM", stock.reservations, id)
      end
    end
    return #ids > 0 and #ids >= most
  end

  -- No end of ours lies beyond now + longest, unless the clock has stepped back.
  local function sweep()
    local more, latest = move_range("-inf", now, "e"), now + stock.longest
    if stock.furthest > latest and not move_range(format("(%d", latest), stock.furthest, "r", latest) then
      stock.furthest = latest
      ledger.set(stock, "furthest", format("%d", latest))
    end
    return more
  end

  if stock.r > 0 and not stock.is_swept and (ledger.spare <= 0 and stock.is_behind or sweep()) then
    stock.is_behind = true
    return true
  end
  stock.is_swept = true
  return stock.w > 0 and require("kinds.stock.lib.serve")(ledger, stock, range, move)
end
