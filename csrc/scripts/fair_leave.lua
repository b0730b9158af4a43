local lock, list, field = KEYS[1], KEYS[3], ARGV[2]
local queue = require("lib.fair_queue")

local held = redis.call("HDEL", lock, field)
local in_doubt = require("lib.block")
if held == 0 or in_doubt then
  redis.call("LREM", list, 1, field)
  queue.forget(field)
end
if redis.call("EXISTS", lock) == 0 then
  local now = require("lib.now")
  queue.wake((queue.head(now)))
end
return held
