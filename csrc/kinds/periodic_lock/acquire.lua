-- KEY.period is "<the start of the last period that had its run> <that run's id>". It outlasts its period by up to a
-- minute, in case the clock steps back across the boundary. One that lies further ahead than that is not obeyed.
local every, now = tonumber(ARG.every), require("client.lib.now")
local start, spare = now - (now - ARG.offset) % every, 60000

local marked, runner = string.match(redis.call("GET", KEY.period) or "", "^(%d+) (.+)$")
marked = tonumber(marked)
if marked and runner ~= ARG.id and marked >= start and marked <= now + spare then
  return { marked + every - now - 1, 0, 0 }
end

local token, is_new = require("kinds.lock.acquire")
if type(token) ~= "number" then
  return token
elseif not is_new and runner == ARG.id then
  return { token, marked }
end
-- A handle with a longer period may still go by the mark.
local ends = math.max(start + every + math.min(every, spare), marked and now + redis.call("PTTL", KEY.period) or 0)
redis.call("SET", KEY.period, string.format("%d ", start) .. ARG.id, "PXAT", string.format("%d", ends))
return { token, start }
