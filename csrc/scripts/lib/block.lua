-- Bars copies of the request that may still be on their way. True if there may be any.
if ARGV[1] == "0" then
  return false
end
redis.call("SET", KEYS[2], "blocked", "PXAT", ARGV[1])
return true
