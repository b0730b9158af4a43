-- One side's time left, waiters and holders, leaving out holds that have lapsed but are not yet swept.
local hash, leases, alive, writing = KEY.name, KEY.leases, KEY.alive, ARG.side == "write"
local now = require("client.lib.now")
local recognize = require("kinds.lock.lib.recognize")

local no_lock = recognize()
if no_lock then
  return no_lock
end

local holders, left, hash_left = {}, 0, redis.call("PTTL", hash)
for _, field in ipairs(redis.call("HKEYS", hash)) do
  if field ~= "mode" and (string.sub(field, -6) == ":write") == writing then
    local ends = tonumber(redis.call("ZSCORE", leases, field)) or now + hash_left
    if ends >= now then
      holders[#holders + 1] = field
      left = math.max(left, math.min(ends - now, hash_left))
    end
  end
end
local since, waiters, ids = string.format("(%d", now), 0, {}
if MAYBE_ARG.action and writing then
  waiters = redis.call("ZCOUNT", alive, since, "+inf")
  ids = redis.call("ZRANGEBYSCORE", alive, since, "+inf", "LIMIT", "0", "1000")
end
if MAYBE_ARG.action then
  local census = require("wait.lib.census")
  waiters, ids = census.with_reports(waiters, ids)
end
return { left, waiters, holders, ids }
