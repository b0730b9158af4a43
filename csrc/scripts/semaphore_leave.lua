-- Refunds a take that its caller never learned of. Only a recorded one: a guess could make a permit.
local announce = require("lib.announce")

local taken = redis.call("GET", KEYS[2]) == "taken"
redis.call("DEL", KEYS[2])
local _ = require("lib.block")
if taken and redis.call("EXISTS", KEYS[1]) == 1 then
  announce(math.max(redis.call("INCRBY", KEYS[1], ARGV[7]), 1))
end
return taken and 1 or 0
