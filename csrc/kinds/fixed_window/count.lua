local late = require("client.lib.late")
local record = require("kinds.fixed_window.lib.record")
local now = require("client.lib.now")
local stored, other_data = require("client.lib.count")
if other_data then
  return other_data
end

-- After Redis's clock has stepped back, the window would last as long as the step.
local life = stored and redis.call("PTTL", KEY.name) or -1
local is_new = life < 0 or life > ARG.window + 0
local used, limit, window_end, replies = stored or 0, tonumber(ARG.limit), now + (is_new and ARG.window or life), {}
for item = 1, ITEMS do
  local commits = ITEM_ARG.action == "commit"
  local reply = commits and (tonumber(redis.call("GET", ITEM_KEY.record)) or late(now, ITEM_ARG.deadline))
  local counts = commits and not reply and used < limit
  replies[item] = reply or math.max(limit - used - 1, -1)
  -- A copy that is still on its way must find the outcome, even a refusal, and even in the next window.
  local in_doubt = ITEM_ARG.in_doubt ~= "" and type(reply) ~= "table"
  if counts or in_doubt then
    record(ITEM_KEY.record, replies[item], ITEM_ARG.deadline, in_doubt and math.huge or window_end)
  end
  used = counts and used + 1 or used
end
if used > (stored or 0) then
  redis.call("INCRBY", KEY.name, string.format("%d", used - (stored or 0)))
end
if is_new and used > 0 then
  redis.call("PEXPIRE", KEY.name, ARG.window)
end
return replies
