local semaphore, held, id = KEYS[1], KEYS[3], ARGV[2]
local permits = require("lib.permits")
local announce = require("lib.announce")

local returned = 0
for index = 0, ARGV[7] - 1 do
  returned = returned + redis.call("ZREM", held, permits.member(id, index))
end
local _ = require("lib.block")
if returned == 0 then
  return 0
end
announce(math.max(redis.call("INCRBY", semaphore, returned), 1))
return 1
