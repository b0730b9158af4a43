-- Refunds a take that its caller never learned of. Only a recorded one, and only to the count that it came from: a
-- guess could make a permit. KEY.replaced says when the count was last deleted or made, if that was in the last minute.
-- It is compared with what the take saw, and not with its time, since the clock may have stepped back.
local promises = require("kinds.semaphore.lib.promises")
local takes = require("kinds.semaphore.lib.takes")
local now_us = require("client.lib.now_us")

local page = redis.call("GET", KEY.takes) or ""
local taken_at, seen = string.match(takes.find(page, ARG.mark) or "", "^(%d+) (%d*)$")
if taken_at and now_us / 1000000 - taken_at >= 59 then
  return { err = "ERR the permits were taken too long ago to be given back" }
end
redis.call("DEL", KEY.takes)
page = string.gsub(page, ARG.mark, "")
page = MAYBE_ARG.block_until and takes.add(page, "barred", ARG.mark) or page
if string.find(page, "<") then
  takes.store(KEY.takes, page, tonumber(MAYBE_ARG.block_until) or 0)
end
local free
if ARG.place ~= "0" then
  -- This waiter may have been told to come.
  local waited = redis.call("ZREM", KEY.queue, ARG.id .. " 0 " .. ARG.count)
  if waited + redis.call("ZREM", KEY.promised, ARG.id .. " " .. ARG.count) > 0 then
    free = require("client.lib.count")
  end
end
if taken_at and (redis.call("GET", KEY.replaced) or seen) == seen and redis.call("EXISTS", KEY.name) == 1 then
  free = redis.call("INCRBY", KEY.name, ARG.count)
end
if free and free > 0 then
  promises.make(free)
end
return taken_at and 1 or 0
