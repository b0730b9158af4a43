-- The semaphore. Its state is the count, or "none" until it is set up.
local history = require "spec.sim.history"

local feature = { weight = 1.5, actions = {} }
feature.weights = { acquire = 3, release = 3, delete = 0.2, drain = 0.3, inspect = 0.3 }
local actions = feature.actions

local function semaphore_of(task)
  return task.client:semaphore "seats"
end

local function count_of(state)
  return state == "none" and 0 or state
end

local function adding(n)
  return function(state)
    return count_of(state) + n
  end
end

function feature.setup(task)
  local count = task.random.integer(0, 6)
  task.world:check(semaphore_of(task):init(count) == true, "init sets a count up")
  return { history = history(task.world, count), takers = {} }
end

-- Makes a call whose `effect(state)` gives the next state and the result.
local function perform(task, state, effect, method, ...)
  local semaphore = semaphore_of(task)
  local entry = state.history:begin(effect, ("%s of %s"):format(method, task.name))
  local result, _, code = semaphore[method](semaphore, ...)
  task.run:expect(code)
  entry:ended(code, function(before)
    local after, expected = effect(before)
    return (expected == nil or result == expected) and after or nil
  end)
end

-- Permits may be promised to a waiter for a moment, and are then refused to others.
local function others_wait(state, taker)
  for _, other in ipairs(state.takers) do
    if other ~= taker and other.waits and other.to > taker.from - 0.5 then
      return true
    end
  end
end

function actions.acquire(task, state)
  local world, random, semaphore = task.world, task.random, semaphore_of(task)
  local n, wait = random.pick { 1, 1, 2, 3 }, random.pick { 0, 0, 0.05, 0.5, 3 }
  local taker, frozen = { from = world:now(), to = math.huge, waits = wait > 0 }, task.process:frozen()
  local title = "acquire of " .. task.name
  local take = state.history:begin(function(count)
    return count_of(count) >= n and count_of(count) - n or nil
  end, title)
  local refund = take:may_lead_to(adding(n))
  local look = state.history:begin(function(count)
    return count_of(count) < n and count or nil
  end, title)
  state.takers[#state.takers + 1], look.void = taker, true
  local ok, _, code
  if wait == 0 then
    ok, _, code = semaphore:try(n)
  else
    ok, _, code = semaphore:acquire(n, { wait = wait })
  end
  task.run:expect(code, "busy", "timeout")
  task.run:check_time(task, taker.from, frozen, wait, title)
  taker.to = world:now()
  -- A take that its caller did not collect in time is given back, and made again.
  local untroubled = task.run:calm() and task.process:frozen() == frozen and not task.run:closed(task)
  local stalls = math.min(math.floor((task.process:frozen() - frozen) / 0.5), 3)
  for _ = 1, untroubled and 0 or math.max(stalls, 1) do
    local earlier = state.history:begin(take.apply, title)
    earlier.from = take.from
    earlier:may_lead_to(adding(n))
    earlier:in_doubt()
  end
  refund:did_nothing()
  take:ended(not ok and "busy" or nil)
  if not ok and untroubled and code ~= "overloaded" and not others_wait(state, taker) then
    look.void = false
    look:happened()
  end
end

function actions.release(task, state)
  local n = task.random.pick { 1, 1, 2 }
  perform(task, state, adding(n), "release", task.random.chance(0.2) and tostring(n) or n)
end

function actions.add(task, state)
  local n = task.random.pick { -2, -1, 1, 3 }
  perform(task, state, function(count)
    return count_of(count) + n, count_of(count) + n
  end, "add", n)
end

function actions.available(task, state)
  perform(task, state, function(count)
    return count, count_of(count)
  end, "available")
end

function actions.inspect(task, state)
  local report, _, code = semaphore_of(task):inspect()
  task.run:expect(code)
  task.world:check(not report or report.waiters <= #state.takers, "inspect counts only callers")
end

function actions.drain(task, state)
  perform(task, state, function(count)
    return count_of(count) > 0 and 0 or count, math.max(count_of(count), 0)
  end, "drain")
end

function actions.init(task, state)
  local n = task.random.integer(0, 4)
  perform(task, state, function(count)
    return count == "none" and n or count, count == "none"
  end, "init", n)
end

function actions.delete(task, state)
  perform(task, state, function(count)
    return "none", count ~= "none"
  end, "delete")
end

function feature.finish(task, state)
  actions.available(task, state)
  actions.delete(task, state)
  state.history:check "a semaphore counts each change at most once, and makes no permit"
end

return feature
