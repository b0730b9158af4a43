local semaphore, held = KEY.name, KEY.held
local id, lease, wanted, place = ARG.id, tonumber(ARG.lease), tonumber(ARG.count), ARG.place
local permits = require("hold.lib.permits")
local pool = require("kinds.expirable_semaphore.lib.pool")
local entry = require("kinds.expirable_semaphore.lib.queue_entry")
local lookouts = require("wait.lib.lookouts")
local late = require("client.lib.late")
local now_us = require("client.lib.now_us")
local now = math.floor(now_us / 1000)
local BATCH = 1000

if late(now, ARG.deadline) then
  return late(now, ARG.deadline)
end
local barred, any_presence = require("hold.lib.barred")
if barred then
  return { -1, 0, 0 }
end
local free, no_count = require("client.lib.count")
local held_set = require("kinds.expirable_semaphore.lib.held_set")
local refusal = no_count or held_set.wrong_type() or held_set.twins()
if refusal then
  return refusal
end

local function leave_queue()
  if place ~= "0" then
    redis.call("ZREM", KEY.queue, entry)
  end
end

local function granted(room)
  if MAYBE_ARG.presence then
    local post_presence = require("wait.lib.post_presence")
    post_presence(id, lease)
  end
  return room
end

if permits.live(held, permits.member(id, 0), now) then
  permits.prolong(held, id, wanted, now, lease)
  leave_queue()
  return granted(math.max(free or 0, 0))
end

free = free or 0
local expired = redis.call("ZCOUNT", held, "-inf", string.format("%d", now))
local swept = math.min(expired, BATCH)
if swept > 0 then
  redis.call("ZREMRANGEBYRANK", held, 0, string.format("%d", swept - 1))
  free = redis.call("INCRBY", semaphore, string.format("%d", swept))
end

local removed, pace, due
if any_presence and (free < wanted or swept > 0) then
  local suspect = require("hold.lib.suspect")
  removed, pace, due = suspect(now, function(other, count)
    return permits.any_live(held, other, count, now)
  end, function(other, count)
    free = pool.give_back(other, count) or free
  end)
end

local pause_left = require("wait.lib.pause_left")
local pause = free >= wanted and pause_left(now)
if free >= wanted and not pause then
  held_set.claim()
  free = pool.take(id, wanted, now + lease)
  leave_queue()
  -- What is left may be news to the queue, or may have been kept from it for this waiter's sake.
  return granted(free > 0 and (removed or swept > 0 or place == "2") and pool.pass_on(free) or free)
elseif expired > swept then
  return { err = "REDLATCH_AGAIN sweeping" }
elseif not pause and free > 0 and (removed or swept > 0) then
  free = pool.pass_on(free)
end

if place ~= "0" then
  local join = require("wait.lib.join")
  join(entry, now_us)
end
local first_end = tonumber(redis.call("ZRANGE", held, 0, 0, "WITHSCORES")[2])
local left = pause or first_end and math.min(first_end - now, 60000) or -1
return { lookouts.wait(entry, left, pace, due), pause and 0 or free, 0 }
