-- Ends or extends visits, for a batch of visitors.
local now, record = require("client.lib.now"), require("kinds.waiting_room.lib.record")
local replies, calls = require("kinds.waiting_room.lib.unanswered")(now)
local room, refusal = require("kinds.waiting_room.lib.open")

local function leave(visitor, is_inside)
  if redis.call("ZREM", KEY.inside, visitor) == 1 and is_inside then
    return 1
  elseif redis.call("ZREM", KEY.line, visitor) == 1 then
    return redis.call("ZREM", KEY.due, visitor)
  end
  return redis.call("HDEL", KEY.passed, visitor) == 1 and redis.call("ZREM", KEY.kept, visitor) or 0
end

local function extend(visitor, span)
  redis.call("ZADD", KEY.inside, string.format("%d", now + span), visitor)
  local lengthen = require("client.lib.lengthen")
  lengthen(KEY.inside, span)
  return string.format("i %d", now + span)
end

for at, item in ipairs(calls) do
  if at == 1 then
    -- Deletes nothing. But once a script has written, Redis lets it finish when memory is full.
    redis.call("DEL", ITEM_KEY.record)
  end
  local visitor = ITEM_ARG.visitor
  local is_inside = room and (tonumber(redis.call("ZSCORE", KEY.inside, visitor)) or 0) > now
  local reply = refusal
    or ITEM_ARG.action == "leave" and leave(visitor, is_inside)
    or is_inside and extend(visitor, ITEM_ARG.span)
    or { ok = "not_inside" }
  replies[item] = record(item, reply)
end
return replies
