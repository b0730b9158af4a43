local semaphore, record, wanted = KEYS[1], KEYS[2], tonumber(ARGV[7])
local remember = require("lib.remember")
local late = require("lib.late")
local now = require("lib.now")

local earlier = redis.call("GET", record)
if earlier == "taken" then
  local lengthen = require("lib.lengthen")
  lengthen(record, ARGV[1] + 10000 - now)
  return 0
end
local too_late = late(now)
if too_late then
  return too_late
end

local free = require("lib.count")
if earlier or (free or 0) < wanted then
  return { -1, free or 0, 0 }
end
remember("taken")
return redis.call("DECRBY", semaphore, ARGV[7])
