-- Keeps a request's outcome past its deadline, long enough for an undo to find it.
return function(outcome)
  redis.call("SET", KEYS[2], outcome, "PXAT", string.format("%d", ARGV[1] + 10000))
end
