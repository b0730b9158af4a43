-- The latch. Its state is the count.
local history = require "spec.sim.history"

local feature = { weight = 0.7, actions = {}, weights = { count_down = 2, await = 2, delete = 0.3 } }
local actions = feature.actions

function feature.setup(task)
  return { history = history(task.world, 0) }
end

-- Makes a call whose `effect(count)` gives the next count and the result.
local function perform(task, state, effect, method, ...)
  local latch = task.client:latch "latch"
  local entry = state.history:begin(effect, ("%s of %s"):format(method, task.name))
  local result, _, code = latch[method](latch, ...)
  task.run:expect(code)
  entry:ended(code, function(before)
    local after, expected = effect(before)
    return result == expected and after or nil
  end)
end

function actions.init(task, state)
  local n = task.random.integer(1, 4)
  perform(task, state, function(count)
    return count == 0 and n or count, count == 0
  end, "init", n)
end

function actions.count_down(task, state)
  perform(task, state, function(count)
    return math.max(count - 1, 0), math.max(count - 1, 0)
  end, "count_down")
end

function actions.count(task, state)
  perform(task, state, function(count)
    return count, count
  end, "count")
end

function actions.delete(task, state)
  perform(task, state, function(count)
    return 0, count > 0
  end, "delete")
end

function actions.await(task, state)
  local latch, wait = task.client:latch "latch", task.random.pick { 0, 0.1, 1, 5 }
  local since, frozen, title = task.world:now(), task.process:frozen(), "await of " .. task.name
  local entry = state.history:begin(function(count)
    return count
  end, title)
  local ok, _, code = latch:await(wait)
  task.run:expect(code, "timeout")
  task.run:check_time(task, since, frozen, wait, title)
  entry:ended(code ~= "timeout" and code or nil, function(count)
    return (count == 0) == (ok == true) and count or nil
  end)
end

function feature.finish(task, state)
  actions.count(task, state)
  actions.delete(task, state)
  state.history:check "a latch counts each change at most once, and opens only at zero"
end

return feature
