local once = require("lib.once")
local queue = require("lib.fair_queue")

return once(function(now)
  local held = redis.call("HLEN", KEYS[1]) > 0
  redis.call("DEL", KEYS[1])
  queue.wake((queue.head(now)))
  return held and 1 or 0
end)
