-- The adapters for resty.lock, resty.limit.count and resty.limit.conn. Their failures have a message and no code.
local history = require "spec.sim.history"

local feature = { weight = 0.7, actions = {}, weights = { count = 3, connect = 2, lock = 2 } }
local actions = feature.actions

local HOUR = 3600

local function new(task, module, ...)
  task.process.resty = task.process.resty or {}
  local modules = task.process.resty
  modules[module] = modules[module] or task.process:require("redlatch.resty." .. module)
  return modules[module].new(task.client, ...)
end

local function untroubled(task)
  return task.run:calm()
    and task.process:frozen() == 0
    and not task.run.any_closed
    and not task.run.plan.client.max_pending
end

function feature.setup(task)
  local random = task.random
  return {
    history = history(task.world, 0),
    count = random.pick { 2, 9 },
    conn = random.integer(1, 3),
    inside = 0,
    near = 0,
  }
end

-- `effect(used)` gives what is used afterwards, and the call's result.
local function tally(task, state, effect, method, commit)
  local limiter = new(task, "limit.count", state.count, HOUR)
  local entry = state.history:begin(effect, ("%s of %s"):format(method, task.name))
  local first, second = limiter[method](limiter, "address", commit)
  local result = second or first
  entry:ended(not first and second ~= "rejected" and "unknown" or nil, function(used)
    local after, expected = effect(used)
    return result == expected and after or nil
  end)
end

function actions.count(task, state)
  local commit = task.random.chance(0.8)
  tally(task, state, function(used)
    if used >= state.count then
      return used, "rejected"
    end
    return commit and used + 1 or used, state.count - used - 1
  end, "incoming", commit)
end

function actions.uncount(task, state)
  tally(task, state, function(used)
    return math.max(used - 1, 0), state.count - math.max(used - 1, 0)
  end, "uncommit")
end

-- `inside` connections surely count, and `near` ones may. `nearest` is the most of those during the running calls.
function actions.connect(task, state)
  local world, limiter = task.world, new(task, "limit.conn", state.conn, 1, 0.5)
  state.near, state.arrivals = state.near + 1, (state.arrivals or 0) + 1
  local others = state.near - 1 - state.arrivals
  local delay, level = limiter:incoming("address", true)
  if delay then
    state.inside = state.inside + 1
    world:check(level <= state.conn + 1 and (delay > 0) == (level > state.conn), "only the burst is delayed")
    world:check(state.inside <= state.conn + 1 or not untroubled(task), "conn lets no more in than its limit")
    world:sleep(task.random.span(0.001, 1.5))
    state.inside = state.inside - 1
    local left, message = limiter:leaving "address"
    world:check(left or not untroubled(task), "a calm call succeeds", "%s", message)
  else
    local full = level == "rejected" and others + state.arrivals > state.conn
    world:check(full or not untroubled(task), "conn rejects only past its limit", "%s", level)
  end
  state.near = state.near - 1
end

-- A lock is sure to last for its exptime from when it was asked for, less drift, unless its client or object goes.
function actions.lock(task, state)
  local world, exptime = task.world, task.random.pick { 0.2, 2 }
  local lock = new(task, "lock", { exptime = exptime, timeout = task.random.pick { 0, 0.1, 2 } })
  local holder = { ends = world:now() + 0.95 * exptime - 0.02 }
  local elapsed, message = lock:lock "page"
  if not elapsed then
    return world:check(message == "timeout" or not untroubled(task), "a calm call succeeds", "%s", message)
  end
  state.holder = world:now() < holder.ends and holder or state.holder
  world:sleep(task.random.span(0.001, 0.3))
  local alone = state.holder == holder or world:now() >= holder.ends
  world:check(alone or task.run:closed(task), "resty.lock has one holder")
  if task.random.chance(0.3) then
    lock:expire()
  end
  world:check(lock:unlock() == 1 or not untroubled(task), "a calm call succeeds")
end

function feature.finish(task, state)
  actions.count(task, state)
  state.history:check "resty.limit.count counts each request at most once"
end

return feature
