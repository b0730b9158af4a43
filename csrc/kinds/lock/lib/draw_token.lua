-- A token is at least Redis's time in tenths of a millisecond, so it rises even when the counter is lost or set back.
return function(counter, now_us)
  local token = math.max(redis.call("INCR", counter), math.floor(now_us / 100))
  -- This also clears the TTL that a handle with tokens from the clock gives it.
  redis.call("SET", counter, string.format("%d", token))
  return token
end
