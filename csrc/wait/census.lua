-- Reports how many of a client's callers wait without an entry in Redis's queue. lib/census.lua adds them up.
local now = require("client.lib.now")

local old = redis.call("ZCOUNT", KEY.census, "-inf", string.format("%d", now - 2000))
if old > 0 then
  redis.call("ZREMRANGEBYRANK", KEY.census, "0", string.format("%d", math.min(old, 1000) - 1))
end
redis.call("ZREM", KEY.census, ARG.reporter .. " " .. ARG.reported)
if ARG.amount ~= "0" then
  redis.call("ZADD", KEY.census, string.format("%d", now), ARG.reporter .. " " .. ARG.amount)
  redis.call("PEXPIRE", KEY.census, "2000")
end
return 1
