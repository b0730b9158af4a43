local late = require("client.lib.late")
local record = require("kinds.fixed_window.lib.record")
local now = require("client.lib.now")
local used, other_data = require("client.lib.count")

local outcome = other_data or tonumber(redis.call("GET", KEY.record)) or late(now, ARG.deadline)
if outcome or (used or 0) <= 0 then
  return outcome or tonumber(ARG.limit)
end
-- Deletes nothing. But once a script has written, Redis lets it finish.
redis.call("DEL", KEY.record)
outcome = math.max(ARG.limit - redis.call("DECR", KEY.name), 0)
record(KEY.record, outcome, ARG.deadline, now + math.max(redis.call("PTTL", KEY.name), 1))
return outcome
