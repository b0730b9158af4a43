-- Takes back the reservations that have lapsed, and then serves the wait list. Returns whether there may be more to do
-- than this script has time for.
return function(ledger, stock, read, move_order)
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
    move_order(order, state, ends)
    ledger.spare = ledger.spare - 1 - (ledger.work - work)
  end

  -- Moves the reservations that end in a range, and returns whether there may be more.
  local function move_range(first, last, state, ends)
    local most = math.ceil(ledger.spare)
    local ids = range(stock.reservations, first, last, math.max(most, 1))
    local stored = ids[1] and redis.call("HMGET", stock.orders, unpack(ids))
    for at, id in ipairs(ids) do
      if ledger.spare <= 0 then
        return true
      end
      local order = read(stock, id, stored[at])
      if order and order.state == "r" then
        move(order, state, ends)
      else
        ledger.touch(stock)
        ledger.queue("removals", "ZREM", stock.reservations, id)
      end
    end
    return #ids > 0 and #ids >= most
  end

  -- No end of ours lies beyond now + longest, unless the clock has stepped back.
  local function sweep()
    local more, latest = move_range("-inf", ledger.now_text, "e"), now + stock.longest
    if stock.furthest + 0 > latest and not move_range(format("(%d", latest), stock.furthest, "r", latest) then
      stock.furthest = format("%d", latest)
      local set = require("kinds.stock.lib.set")
      ledger.touch(stock)
      set(stock, "furthest", stock.furthest)
    end
    return more
  end

  if stock.r > 0 and not stock.is_swept and (ledger.spare <= 0 and stock.is_behind or sweep()) then
    stock.is_behind = true
    return true
  end
  stock.is_swept = true
  return stock.w > 0 and require("kinds.stock.lib.serve")(ledger, stock, range, read, move)
end
