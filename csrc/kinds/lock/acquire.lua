-- A grant also returns whether it is new, for the scripts that are built on this one.
local lock, field, lease, place, counter = KEY.name, ARG.id, ARG.lease, ARG.place, MAYBE_KEY.token
local late = require("client.lib.late")
local now_us = require("client.lib.now_us")

local too_late = late(now_us / 1000, ARG.deadline)
if too_late then
  return too_late
end

local is_new = place == "0" and redis.call("EXISTS", KEY.record, lock, KEY.turn) == 0
if not is_new then
  local contend = require("kinds.lock.lib.contend")
  local refusal
  refusal, is_new = contend(now_us)
  if refusal then
    return refusal
  end
end

local token = 0
if MAYBE_ARG.clock_tokens then
  -- A counter without a TTL is also that of users who count.
  local is_kept = redis.call("PTTL", counter) == -1
  token = math.max((tonumber(redis.call("GET", counter)) or 0) + 1, now_us)
  redis.call("SET", counter, string.format("%d", token), unpack(is_kept and {} or { "PX", "86400000" }))
elseif counter then
  local draw_token = require("kinds.lock.lib.draw_token")
  token = not is_new and tonumber(redis.call("GET", counter)) or draw_token(counter, now_us)
end
if is_new then
  redis.call("HSET", lock, field, "1")
  redis.call("PEXPIRE", lock, lease)
else
  local lengthen = require("client.lib.lengthen")
  lengthen(lock, lease)
end
-- A late copy of a first request wins without leaving the queue, and a hand-off would revive the hold once it was lost.
if place ~= "0" then
  redis.call("ZREM", KEY.queue, require("kinds.lock.lib.queue_entry"))
end
if MAYBE_ARG.presence then
  local post_presence = require("wait.lib.post_presence")
  post_presence(field, lease)
end
return token, is_new
