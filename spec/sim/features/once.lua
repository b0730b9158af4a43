-- client:once. Each run computes a value of its own, so a value names the run that made it.
local holds = require "spec.sim.holds"

local feature = { actions = {}, weights = { run = 4, forget = 0.6 } }
local actions = feature.actions

function feature.setup(task)
  local random = task.random
  local state = { habits = holds.habits(random), runs = {}, forgets = {} }
  state.options = { keep = random.pick { 0.05, 0.5, 3, 60 }, fenced = random.maybe(0.2, true) }
  state.options.poll = random.maybe(0.1, true)
  state.book = holds.book(task.run, { fenced = state.options.fenced })
  return state
end

-- The run whose value Redis surely had from `since` until now.
local function surely_kept(state, world, since)
  for _, run in ipairs(state.runs) do
    local kept = run.kept_by and run.kept_by < since and world:now() < run.computed_at + state.options.keep - 0.002
    for _, forget in ipairs(state.forgets) do
      kept = kept and forget.to < run.asked_at
    end
    if kept then
      return run
    end
  end
end

local function check_value(state, world, value, since)
  local run = state.runs[tonumber(value:match "^value (%d+)$")]
  world:check(run and run.computed_at, "a kept value is the result of a run", "%s", value)
  world:check(not run.lost, "a run that gave lost keeps nothing", "%s", value)
  run.seen = true
  world:check(since <= run.ended_at + state.options.keep + 0.002, "a value is kept for `keep`", "%s", value)
  for _, forget in ipairs(state.forgets) do
    local dropped = forget.certain and forget.from > run.began_at and forget.to < since
    world:check(not dropped, "forget drops the value, and that of a run in progress", "%s", value)
  end
end

function actions.run(task, state)
  local world, random, terms = task.world, task.random, holds.terms(task, state.habits)
  terms.owner = nil
  local once, claim = task.client:once("report", state.options), holds.claim(task, { state.book }, "write", terms)
  local deed, run = random.pick { "value", "value", "value", "value", "fail", "raise", "nest", "commit", "commit" }, nil
  claim.unshared = true
  local returned, value, ran, code = pcall(once.run, once, terms, function(hold)
    world:check(not run, "a call runs its function once")
    run = { asked_at = claim.asked_at, began_at = world:now(), ended_at = math.huge }
    state.runs[#state.runs + 1] = run
    run.value = "value " .. #state.runs
    claim:granted(hold)
    local kept = claim:observe() == "held" and surely_kept(state, world, world:now())
    world:check(not kept, "nobody computes a value that is kept", "%s", kept and kept.value)
    holds.use(task, claim, state.habits)
    if deed == "nest" and claim:observe() == "held" then
      local _, _, inner = once:run(0.1, function() end)
      task.run:expect(inner, "deadlock", claim:observe() ~= "held" and inner)
    end
    claim.endings, claim.lost = claim.endings + 1, false
    if deed == "commit" then
      run.computed_at = world:now()
      local _, _, its_code = hold:commit("ECHO", run.value)
      return (its_code == nil or its_code == "unknown" or its_code == "unreplicated") and "ignored" or run.value
    elseif deed == "raise" then
      error("raised by the program", 0)
    elseif deed == "fail" then
      return nil, "no value"
    end
    run.computed_at = world:now()
    return run.value
  end)
  if not returned and value ~= "raised by the program" then
    error(value, 0)
  elseif not run then
    if not value then
      return claim:refused(code)
    end
    world:check(ran == false, "a caller that did not run is told so")
    check_value(state, world, value, claim.asked_at)
  elseif deed == "fail" then
    world:check(code == "failed" and ran == "no value", "a run without a value gives failed", "%s", code)
  elseif returned then
    task.run:expect(code, "lost")
    world:check(code or value == run.value and ran == true, "a run returns its own value")
    world:check(code ~= "lost" or not run.seen, "a run that gave lost keeps nothing", "%s", run.value)
    run.lost, run.kept_by = code == "lost", not code and world:now()
    run.ended_at = code and math.huge or world:now()
  end
  claim:ended()
end

function actions.get(task, state)
  local world, once = task.world, task.client:once("report", state.options)
  local since = world:now()
  local value, _, code = once:get()
  task.run:expect(code, "absent")
  if value then
    check_value(state, world, value, since)
  end
  world:check(code ~= "absent" or not surely_kept(state, world, since), "a value is kept for `keep`")
end

function actions.forget(task, state)
  local once, forget = task.client:once("report", state.options), { from = task.world:now(), to = math.huge }
  state.forgets[#state.forgets + 1] = forget
  local _, _, code = once:forget()
  task.run:expect(code)
  forget.certain, forget.to = not code, task.world:now()
end

function feature.finish(task, state)
  local wait = math.max(task.run.plan.client.lease, 5) + 2.5
  local value, _, code = task.client:once("report", state.options):run(wait, function()
    return "the last value"
  end)
  task.world:check(value, "everyone is served once the faults stop", "%s", code)
end

return feature
