local lock, list, timeouts, alive = KEY.name, KEY.list, KEY.timeouts, KEY.alive
local field, lease, place = ARG.id, ARG.lease, ARG.place
local queue = require("kinds.fair_lock.lib.queue")
local late = require("client.lib.late")
local now = require("client.lib.now")
local LIVENESS, JAVA_ALLOWANCE = queue.LIVENESS, 300000

if late(now, ARG.deadline) then
  return late(now, ARG.deadline)
end
local barred, any_presence = require("hold.lib.barred")
if barred then
  return { -1, 0, 0 }
end

local function granted()
  if MAYBE_ARG.presence then
    local store_presence = require("hold.lib.store_presence")
    store_presence(KEY.presences, field, MAYBE_ARG.presence, lease)
    queue.head(now)
    for _, lookout in ipairs(queue.lookouts()) do
      queue.wake(lookout)
    end
  end
  return 0
end

if redis.pcall("HEXISTS", lock, field) == 1 then
  local lengthen = require("client.lib.lengthen")
  lengthen(lock, lease)
  return granted()
end

-- Each Java winner lowers every score by its own allowance. So behind Java waiters a score stands above the waiter's
-- liveness by a margin, which their wins use up.
local function margin_of(waiter)
  local score = tonumber(redis.call("ZSCORE", timeouts, waiter))
  local lives_until = tonumber(redis.call("ZSCORE", alive, waiter))
  return score and math.max(lives_until and score - lives_until or score - now + JAVA_ALLOWANCE, 0)
end

local margin = margin_of(field)
if margin then
  redis.call("ZADD", alive, string.format("%d", now + LIVENESS), field)
end

local head, evicted = queue.head(now)
local left, pace, due = redis.call("PTTL", lock), nil, nil
if left ~= -2 and any_presence then
  local suspect = require("kinds.lock.lib.suspect")
  local removed
  removed, pace, due = suspect(now)
  if removed then
    queue.drop_unheard(now - 3 * pace, field)
    left, head, evicted = redis.call("PTTL", lock), queue.head(now), true
  end
end
if left == -2 and (not head or head == field) then
  redis.call("HSET", lock, field, "1")
  redis.call("PEXPIRE", lock, lease)
  if head then
    redis.call("LPOP", list)
  end
  if margin then
    queue.forget(field)
  end
  -- The next waiter asks once a second, so it would sleep through the end of a shorter lease.
  if head and tonumber(lease) < 1000 then
    queue.wake((queue.head(now)))
  end
  return granted()
end

local recognize = require("kinds.lock.lib.recognize")
local no_lock = left ~= -2 and not margin and recognize()
if no_lock then
  return no_lock
end
-- Redisson's layout gives "job" and its twin "{job}" the same queue.
if head and head ~= field and MAYBE_KEY.twins_alive and redis.call("ZSCORE", MAYBE_KEY.twins_alive, head) then
  local why = "config a fair lock whose name differs only by the outer braces has waiters, "
  return { ok = why .. "and Redisson's layout gives both one queue: choose another name" }
end

if left == -2 and evicted then
  queue.wake(head)
end
if place ~= "0" then
  if not margin or not head then
    margin = head and margin_of(redis.call("LINDEX", list, -1)) or 0
    redis.call("RPUSH", list, field)
    redis.call("ZADD", alive, string.format("%d", now + LIVENESS), field)
  end
  redis.call("ZADD", timeouts, string.format("%d", now + LIVENESS + (head == field and 0 or margin)), field)
  redis.call("PEXPIRE", alive, "600000")
end
local wait = math.min(left >= 0 and left or math.huge, due or math.huge)
for rank, lookout in ipairs(pace and queue.lookouts() or {}) do
  wait = lookout == field and math.min(wait, pace * math.min(rank, 2)) or wait
end
return { wait < math.huge and wait or -1, 0, 0, due }
