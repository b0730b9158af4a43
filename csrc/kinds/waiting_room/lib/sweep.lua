-- Passes over a slice of those who are too late, and forgets a slice of those who did not come back. Returns whether
-- there may be more of either.
return function(room, state)
  local SLICE, clock = 32, state.clock
  -- Only eviction parts these two. Those left in one alone could be neither passed over nor placed.
  if redis.call("EXISTS", KEY.line, KEY.due) == 1 then
    redis.call("UNLINK", KEY.line, KEY.due)
  end
  local before = string.format("(%d", clock - room.grace)
  local gone = redis.call("ZRANGEBYSCORE", KEY.due, "-inf", before, "LIMIT", "0", SLICE .. "")
  if gone[1] then
    local tickets, places, ends = redis.call("ZMSCORE", KEY.line, unpack(gone)), {}, {}
    local kept_until = string.format("%d", clock + room.keep)
    local half = string.format("%d", redis.call("ZCARD", KEY.line) / 2)
    local middle = tonumber(redis.call("ZRANGE", KEY.line, half, half, "WITHSCORES")[2])
    for at, visitor in ipairs(gone) do
      -- Newcomers give up most, and are ahead of few. So the estimate counts the front half twice, and the back not.
      state.dropped = state.dropped + (tonumber(tickets[at]) < middle and 1 or -1)
      places[2 * at - 1], places[2 * at] = visitor, tickets[at]
      ends[2 * at - 1], ends[2 * at] = kept_until, visitor
    end
    redis.call("HSET", KEY.passed, unpack(places))
    redis.call("ZADD", KEY.kept, unpack(ends))
    redis.call("ZREM", KEY.line, unpack(gone))
    redis.call("ZREM", KEY.due, unpack(gone))
    room.has_grown = true
    if #gone == SLICE then
      return true
    end
  end
  local forgotten = redis.call("ZRANGEBYSCORE", KEY.kept, "-inf", string.format("%d", clock), "LIMIT", "0", SLICE .. "")
  if forgotten[1] then
    -- Changes nothing. But when memory is full Redis refuses this, and would let a deletion and all after it pass.
    redis.call("HSETNX", KEY.name, "state", "")
    redis.call("HDEL", KEY.passed, unpack(forgotten))
    redis.call("ZREM", KEY.kept, unpack(forgotten))
  end
  return #forgotten == SLICE
end
