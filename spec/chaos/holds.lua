-- Workloads that take a hold. Each records what the hold promised, and returns true if all of it worked.
local redlatch = require "redlatch"

local holds = {}

local READERS, PERMITS = 1000, 3
local WAITS = { false, false, false, 0.005, 0.005, 0.02, 0.02, 0.1, 0.1, 1 }
local SET = "return redis.call('SET', KEYS[1], ARGV[1])"

local Watch = {}
Watch.__index = Watch

-- The clock is read first, so the recorded deadline is never later than the promised one.
function Watch:observe()
  local now = redlatch.now()
  local remaining = self.hold:remaining()
  if remaining > 0 then
    self.actor.history:record(now, "valid", self.id, ("%.6f"):format(now + remaining))
  else
    self.actor:record("invalid", self.id)
  end
  return remaining > 0
end

-- Keeps the hold for up to two leases, or until it is lost. One that is not renewed is kept to its end.
function Watch:linger(renewed)
  local random, lease = self.actor.random, self.actor.settings.client.lease
  local deadline = redlatch.now() + (renewed and random:between(0, 2) or 2) * lease
  if random:chance(0.2) then
    self.actor:record("yield", self.id)
    self.actor:did("extend", self.hold:extend(random:between(0.1, 1.5) * lease))
  end
  while self:observe() and redlatch.now() < deadline do
    self.actor:did("await_lost", self.hold:await_lost(lease / 10))
  end
  self:observe()
end

-- Adds one to a counter in two steps, which loses an update unless the hold excludes other writers throughout.
local function increment(watch, name, between_steps)
  local actor, hold, key = watch.actor, watch.hold, holds.counter_of(name)
  local value = actor:did("call", hold:call("GET", key))
  between_steps()
  if not value then
    return false
  end
  value = (tonumber(value) or 0) + 1
  local written
  if actor.random:chance(0.7) then
    written = actor:did("call", hold:call("SET", key, value))
  else
    written = actor:did("script", hold:script(SET)({ key }, { value }))
  end
  if written then
    actor:record("write", name, value)
  end
  return written
end

local function take(actor, lock, plan, renew)
  local wait = actor.random:pick(WAITS)
  local method, options = wait and lock.acquire or lock.try, { wait = wait or nil, renew = renew }
  if plan.count then
    return actor:did("acquire", method(lock, plan.count, options))
  end
  return actor:did("acquire", method(lock, options))
end

-- `plan` lists the resources that the hold covers. It may have their `capacity` and the hold's `weight`, a `count` of
-- permits to ask for, and the flags `guarded`, `fenced` and `reentrant`.
local function exercise(actor, lock, plan)
  local lingers = actor.random:chance(actor.lingering)
  local renewed = not (lingers and actor.random:chance(actor.settings.lapsing))
  local hold = take(actor, lock, plan, renewed)
  if not hold then
    return false
  end
  local watch = setmetatable({ actor = actor, hold = hold, id = actor:unique() }, Watch)
  for _, resource in ipairs(plan) do
    actor:record("hold", watch.id, resource, plan.weight or 1, plan.capacity or 1)
  end
  local granted_at = redlatch.now()
  if watch:observe() and plan.fenced then
    actor.history:record(granted_at, "token", plan[1], hold:token())
  end

  local function dwell()
    local inner = plan.reentrant and actor.random:chance(0.1) and actor:did("reenter", lock:try())
    if inner then
      actor:did("release", inner:release())
    end
    if lingers then
      watch:linger(renewed)
    end
  end
  local worked = true
  if plan.guarded then
    worked = increment(watch, plan[1], dwell)
  else
    dwell()
  end
  actor:record("yield", watch.id)
  return actor:did("release", hold:release()) and worked
end

local function name_of(actor, kind)
  return kind .. ":" .. actor.random:up_to(actor.settings.names)
end

function holds.counter_of(name)
  return "{" .. name .. "}:counter"
end

holds.workloads = {}
local workloads = holds.workloads

-- Polling and notified callers contend for the same names.
function workloads.lock(actor)
  local name = name_of(actor, "lock")
  local lock = actor.client:lock(name, { poll = actor.random:chance(0.2) })
  return exercise(actor, lock, { name, guarded = true, reentrant = true })
end

function workloads.fenced_lock(actor)
  local name = name_of(actor, "fenced")
  local lock = actor.client:lock(name, { fenced = true })
  return exercise(actor, lock, { name, guarded = true, reentrant = true, fenced = true })
end

function workloads.fair_lock(actor)
  local name = name_of(actor, "fair")
  return exercise(actor, actor.client:fair_lock(name), { name, guarded = true, reentrant = true })
end

function workloads.reader(actor)
  local name = name_of(actor, "rw")
  return exercise(actor, actor.client:rwlock(name):reader(), { name, capacity = READERS, reentrant = true })
end

function workloads.writer(actor)
  local name = name_of(actor, "rw")
  local plan = { name, weight = READERS, capacity = READERS, guarded = true, reentrant = true }
  return exercise(actor, actor.client:rwlock(name):writer(), plan)
end

-- Its members are also taken singly, by the `lock` and `fair_lock` workloads.
function workloads.multi_lock(actor)
  local plain, fair = name_of(actor, "lock"), name_of(actor, "fair")
  local members = { actor.client:lock(plain) }
  table.insert(members, actor.random:up_to(2), actor.client:fair_lock(fair))
  return exercise(actor, redlatch.multi_lock(members), { plain, fair })
end

function workloads.red_lock(actor)
  local name = name_of(actor, "red")
  local members = { actor.client:lock(name) }
  for _, client in ipairs(actor.clients) do
    members[#members + 1] = client:lock(name)
  end
  return exercise(actor, redlatch.red_lock(members), { name })
end

function workloads.expirable_semaphore(actor)
  local name, count = name_of(actor, "permits"), actor.random:up_to(2)
  local semaphore = actor.client:expirable_semaphore(name)
  return actor:set_up(name, semaphore, PERMITS)
    and exercise(actor, semaphore, { name, count = count, weight = count, capacity = PERMITS })
end

-- No run that is meant to pass uses this one.
function workloads.set_nx_lock(actor)
  local name = name_of(actor, "nx")
  return exercise(actor, require "spec.chaos.set_nx_lock"(actor, name), { name, guarded = true })
end

return holds
