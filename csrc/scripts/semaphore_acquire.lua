-- The record of a take is its time in microseconds. It outlives the deadline, long enough for an undo to find it.
local semaphore, record, wanted = KEYS[1], KEYS[2], ARGV[7]
local late = require("lib.late")
local now_us = require("lib.now_us")
local free = require("lib.count")
local too_late, kept_until = late(now_us / 1000), string.format("%d", ARGV[1] + 10000)

local enough = not too_late and (free or 0) >= tonumber(wanted)
local recorded = enough and redis.pcall("SET", record, string.format("%d", now_us), "NX", "PXAT", kept_until)
if recorded and recorded.ok then
  return redis.call("DECRBY", semaphore, wanted)
end

if tonumber(redis.call("GET", record)) then
  local lengthen = require("lib.lengthen")
  lengthen(record, kept_until - math.floor(now_us / 1000))
  return 0
end
return too_late or recorded or { -1, free or 0, 0 }
