-- The record of a take is its time in microseconds.
local semaphore, record, wanted = KEYS[1], KEYS[2], ARGV[7]
local late = require("lib.late")
local now_us = require("lib.now_us")
local free = require("lib.count")
local too_late = late(now_us / 1000)

local recorded
if not too_late and (free or 0) >= tonumber(wanted) then
  local record_end = require("lib.record_end")
  recorded = redis.pcall("SET", record, string.format("%d", now_us), "NX", "PXAT", record_end)
end
if recorded and recorded.ok then
  return redis.call("DECRBY", semaphore, wanted)
end

if tonumber(redis.call("GET", record)) then
  local lengthen = require("lib.lengthen")
  local record_end = require("lib.record_end")
  lengthen(record, record_end - math.floor(now_us / 1000))
  return 0
end
return too_late or recorded or { -1, free or 0, 0 }
