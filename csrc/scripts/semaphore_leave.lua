-- Refunds a take that its caller never learned of. Only a recorded one, and only to the count that it came from: a
-- guess could make a permit. KEYS[3] says when the count was last deleted or made, if that was in the last minute.
local announce = require("lib.announce")
local now_us = require("lib.now_us")

local taken_at = tonumber(redis.call("GET", KEYS[2]))
if taken_at and now_us - taken_at >= 59000000 then
  return { err = "ERR the permits were taken too long ago to be given back" }
end
redis.call("DEL", KEYS[2])
local _ = require("lib.block")
if taken_at and taken_at > (tonumber(redis.call("GET", KEYS[3])) or 0) and redis.call("EXISTS", KEYS[1]) == 1 then
  announce(math.max(redis.call("INCRBY", KEYS[1], ARGV[7]), 1))
end
return taken_at and 1 or 0
