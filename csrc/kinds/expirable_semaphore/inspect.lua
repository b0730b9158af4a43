-- The holders are the first permits that are out. A labelled client's begin with nine bytes of its uuid, whose other
-- seven repeat those.
local census = require("wait.lib.census")
local held_set = require("kinds.expirable_semaphore.lib.held_set")
local now = require("client.lib.now")
local _, no_count = require("client.lib.count")
local refusal = no_count or held_set.wrong_type() or held_set.twins()
if refusal then
  return refusal
end

local holders = redis.call("ZRANGEBYSCORE", KEY.held, string.format("(%d", now), "+inf", "LIMIT", "0", "1000")
local last_end = tonumber(redis.call("ZRANGE", KEY.held, "-1", "-1", "WITHSCORES")[2]) or now
local waiters, ids = census.with_queue(KEY.queue)
local seen, clients = {}, 0
for _, permit in ipairs(holders) do
  local head = string.sub(permit, 1, 9)
  if not seen[head] and clients < 200 then
    local words = { struct.unpack(">I2I2I2I2I2I2I2I2", head .. head) }
    seen[head], clients = true, clients + 1
    ids[#ids + 1] = string.format("%04x%04x-%04x-%04x-%04x-%04x%04x%04x:0", unpack(words, 1, 8))
  end
end
-- Java's permits without a lease end in the far future.
return { math.max(math.min(last_end - now, 2 ^ 50), 0), waiters, holders, ids }
