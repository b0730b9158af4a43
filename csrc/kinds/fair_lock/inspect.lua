local recognize = require("kinds.lock.lib.recognize")
local census = require("wait.lib.census")
local no_lock = recognize()
if no_lock then
  return no_lock
end

local waiters, ids = 0, {}
if MAYBE_ARG.action then
  -- Java's waiters are in the list alone.
  local now = string.format("%d", require("client.lib.now"))
  local live = redis.call("ZRANGEBYSCORE", KEY.alive, "(" .. now, "+inf", "LIMIT", "0", "1000")
  waiters, ids =
    census.with_reports(math.max(redis.call("LLEN", KEY.list) - redis.call("ZCOUNT", KEY.alive, "-inf", now), 0), live)
end
return { redis.call("PTTL", KEY.name), waiters, redis.call("HKEYS", KEY.name), ids }
