-- For a waiter that joins the queue, or is in it. attempt.lua serves the others.
local takes = require("kinds.semaphore.lib.takes")
local late = require("client.lib.late")
local record_end = require("client.lib.record_end")
local now_us = require("client.lib.now_us")
local free, no_count = require("client.lib.count")

local entry, in_queue = ARG.id .. " 0 " .. ARG.count, ARG.place == "2"
local room, wait, was_promised = free or 0, nil, false
local failure = late(now_us / 1000, ARG.deadline) or no_count
if not failure then
  was_promised = in_queue and redis.call("ZREM", KEY.promised, ARG.id .. " " .. ARG.count) == 1
  if room >= ARG.count + 0 and not was_promised then
    local promises = require("kinds.semaphore.lib.promises")
    local pause_left = require("wait.lib.pause_left")
    local pause, promised, ends = pause_left(now_us / 1000), promises.count(math.floor(now_us / 1000))
    room, wait = pause and 0 or room - promised, pause or ends
  end
end

local page = redis.call("GET", KEY.takes) or ""
local earlier, reply = takes.find(page, ARG.mark), failure
local barred = earlier == "barred"
if earlier and not barred then
  takes.store(KEY.takes, page, record_end + 0)
  reply = 0
elseif not barred and not failure and room >= ARG.count + 0 then
  takes.store(KEY.takes, takes.add(page, takes.note(now_us), ARG.mark), record_end + 0)
  reply = redis.call("DECRBY", KEY.name, ARG.count)
end
-- Another copy may have joined. What is left may have been kept from the queue for this waiter's sake.
if type(reply) == "number" and not was_promised and redis.call("ZREM", KEY.queue, entry) == 1 and reply > 0 then
  local promises = require("kinds.semaphore.lib.promises")
  promises.make(reply)
elseif not reply and not barred then
  -- One whose permits went to a caller that does not queue stays first.
  local join = require("wait.lib.join")
  join(entry, was_promised and 0 or now_us)
end
return reply or { wait or -1, math.max(room, 0), 0 }
