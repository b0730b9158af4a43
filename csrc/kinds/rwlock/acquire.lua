-- Both sides: only a reader has a marker. A waiting writer holds back the readers that came after it, and no others, so
-- neither side starves. A reader's memo is the time of its first refusal.
local hash, leases, writers, alive, marker = KEY.name, KEY.leases, KEY.writers, KEY.alive, MAYBE_KEY.marker
local field, lease, place, memo, own_write = ARG.id, tonumber(ARG.lease), ARG.place, tonumber(ARG.memo), ARG.own_write
local rw_leases = require("kinds.rwlock.lib.leases")
local late = require("client.lib.late")
local entry = require("wait.lib.entry")
local now_us = require("client.lib.now_us")
local now = math.floor(now_us / 1000)
local rw = rw_leases(hash, leases)
local LIVENESS, ROOM_FOR_READERS = 3000, 2

if late(now, ARG.deadline) then
  return late(now, ARG.deadline)
end
local barred, any_presence = require("hold.lib.barred")
if barred then
  return { -1, 0, memo }
end
local left = redis.call("PTTL", hash)
if left ~= -2 and redis.call("EXISTS", leases) == 0 then
  local recognize = require("kinds.lock.lib.recognize")
  local no_lock = recognize()
  if no_lock then
    return no_lock
  end
end
rw.sweep(now)

local function grant()
  redis.call("HSETNX", hash, "mode", marker and "read" or "write")
  redis.call("HSET", hash, field, "1")
  rw.prolong(field, marker, now, lease)
  if not marker and place ~= "0" then
    redis.call("ZREM", writers, field)
    redis.call("ZREM", alive, field)
    redis.call("ZREM", KEY.queue, entry(field, "0"))
  end
  if MAYBE_ARG.presence then
    local post_presence = require("wait.lib.post_presence")
    post_presence(field, lease)
    if not marker and redis.call("ZSCORE", KEY.queue, "readers") then
      local announce = require("client.lib.announce")
      announce("01")
    end
  end
  return marker and ROOM_FOR_READERS or 0
end

local function earlier_writer(arrived)
  for _, dead in ipairs(redis.call("ZRANGEBYSCORE", alive, "-inf", string.format("%d", now), "LIMIT", "0", "500")) do
    redis.call("ZREM", writers, dead)
    redis.call("ZREM", alive, dead)
  end
  local since = tonumber(redis.call("ZRANGE", writers, 0, 0, "WITHSCORES")[2])
  if since then
    local pull_back = require("client.lib.pull_back")
    pull_back(alive, now + LIVENESS)
  end
  return since and since <= arrived
end

local arrived = memo > 0 and math.min(memo, now) or now

local function may_enter()
  local state = redis.call("HMGET", hash, "mode", field, own_write)
  if state[2] or (marker and own_write ~= "" and state[3]) then
    return true
  elseif marker then
    return (left == -2 or state[1] == "read") and not earlier_writer(arrived)
  end
  local pause_left = require("wait.lib.pause_left")
  return left == -2 and not pause_left(now)
end

left = left == -2 and left or redis.call("PTTL", hash)
if may_enter() then
  return grant()
end

local removed, pace, due
if any_presence then
  local suspect = require("hold.lib.suspect")
  removed, pace, due = suspect(now, function(id)
    return redis.call("HEXISTS", hash, id) == 1
  end, rw.remove)
end
if removed then
  local pass_on = require("kinds.rwlock.lib.pass_on")
  rw.trim(now)
  redis.call("DEL", KEY.turn)
  pass_on(rw)
  left = redis.call("PTTL", hash)
  if may_enter() then
    return grant()
  end
end

local join = require("wait.lib.join")
if marker and MAYBE_ARG.waits then
  join("readers", arrived * 1000)
end
if not marker and place ~= "0" then
  join(entry(field, "0"), now_us)
  -- LT keeps the arrival, unless the clock has stepped back behind it.
  redis.call("ZADD", writers, "LT", string.format("%d", now), field)
  redis.call("ZADD", alive, string.format("%d", now + LIVENESS), field)
  redis.call("PEXPIRE", writers, string.format("%d", LIVENESS))
  redis.call("PEXPIRE", alive, string.format("%d", LIVENESS))
end
local first_end = tonumber(redis.call("ZRANGE", leases, 0, 0, "WITHSCORES")[2])
if first_end and left >= 0 then
  left = math.max(math.min(left, first_end - now + 1), 0)
end
local lookouts = require("wait.lib.lookouts")
return { lookouts.wait(not marker and entry(field, "0"), math.max(left, -1), pace, due), 0, arrived, due }
