-- For the plain and the fair lock. Returns the time left, the number of waiters and the holders.
local waiters = redis.call(ARGV[5] == "fair" and "LLEN" or "ZCARD", KEYS[3])
return { redis.call("PTTL", KEYS[1]), waiters, redis.call("HKEYS", KEYS[1]) }
