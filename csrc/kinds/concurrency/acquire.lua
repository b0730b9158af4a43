local permits = require("hold.lib.permits")
local late = require("client.lib.late")
local lengthen = require("client.lib.lengthen")
local now = require("client.lib.now")
local own, since = permits.member(ARG.id, 0), string.format("%d", now)

local too_late = late(now, ARG.deadline)
if too_late or redis.call("EXISTS", KEY.record) == 1 then
  return too_late or { -1, 0, 0 }
end
local level = redis.call("ZCOUNT", KEY.name, "(" .. since, "+inf")
if not permits.live(KEY.name, own, now) then
  if level >= ARG.limit + 0 then
    return { -1, 0, 0 }
  end
  level = level + 1
end

redis.call("ZADD", KEY.name, string.format("%d", now + ARG.lease), own)
lengthen(KEY.name, ARG.lease)
local expired = math.min(redis.call("ZCARD", KEY.name) - level, 1000)
if expired > 0 then
  redis.call("ZREMRANGEBYRANK", KEY.name, "0", string.format("%d", expired - 1))
end
return { 0, level }
