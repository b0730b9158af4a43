-- A token is at least Redis's time in tenths of a millisecond, so it rises even when the counter is lost or set back.
return function(counter, now_us)
  local token, least = redis.call("INCR", counter), math.floor(now_us / 100)
  if token < least then
    redis.call("SET", counter, string.format("%d", least))
    return least
  end
  -- A handle with tokens from the clock may have given it a TTL.
  redis.call("PERSIST", counter)
  return token
end
