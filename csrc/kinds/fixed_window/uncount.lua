local late = require("client.lib.late")
local record = require("kinds.fixed_window.lib.record")
local now = require("client.lib.now")
local used, other_data = require("client.lib.count")

local outcome = other_data or tonumber(redis.call("GET", KEY.record)) or late(now, ARG.deadline)
if outcome then
  return outcome
end
-- Deletes nothing. But once a script has written, Redis lets it finish.
redis.call("DEL", KEY.record)
outcome = math.max(ARG.limit - ((used or 0) > 0 and redis.call("DECR", KEY.name) or 0), 0)
-- A late copy must not take back another request's count, in this window or the next.
record(KEY.record, outcome, ARG.deadline, math.huge)
return outcome
