-- The record of a take is its time in microseconds.
local semaphore, record, wanted = KEYS[1], KEYS[2], tonumber(ARGV[7])
local remember = require("lib.remember")
local late = require("lib.late")
local now_us = require("lib.now_us")

local earlier = redis.call("GET", record)
if tonumber(earlier) then
  local lengthen = require("lib.lengthen")
  lengthen(record, ARGV[1] + 10000 - math.floor(now_us / 1000))
  return 0
end
local too_late = late(now_us / 1000)
if too_late then
  return too_late
end

local free = require("lib.count")
if earlier or (free or 0) < wanted then
  return { -1, free or 0, 0 }
end
remember(string.format("%d", now_us))
return redis.call("DECRBY", semaphore, ARGV[7])
