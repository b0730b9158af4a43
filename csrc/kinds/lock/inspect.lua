local recognize = require("kinds.lock.lib.recognize")
local census = require("wait.lib.census")
local no_lock = recognize()
if no_lock then
  return no_lock
end

local waiters, ids = 0, {}
if MAYBE_ARG.action then
  waiters, ids = census.with_queue(KEY.queue)
end
return { redis.call("PTTL", KEY.name), waiters, redis.call("HKEYS", KEY.name), ids }
