-- A lock with `every`: one run in each period, and no period is spent without its run.
local holds = require "spec.sim.holds"
local show = require "spec.sim.show"
local updates = require "spec.sim.updates"

local feature = { actions = {}, weights = { force_release = 0.1 } }
local actions = feature.actions

-- For a grant that nobody collects to be undone.
local TIME_TO_UNDO = 1

local function period_at(state, world, time)
  return math.floor((world.epoch / 1e6 + time - (state.options.offset or 0)) / state.options.every)
end

-- Notes whether Redis has the present period as spent, by the key that docs/keys.md describes.
local function look_at_period(state, world)
  state.key = state.key or world:redis("KEYS", "*job:redlatch:period:*")[1]
  local start = tonumber((state.key and world:redis("GET", state.key) or "0"):match "%d+") / 1000
  local period = period_at(state, world, world:now())
  if period_at(state, world, start + 0.001 - world.epoch / 1e6) ~= period then
    state.spent[period] = nil
  elseif period_at(state, world, world:now() + TIME_TO_UNDO) == period then
    state.spent[period] = true
  end
end

function feature.setup(task)
  local random = task.random
  local state = { habits = holds.habits(random), spent = {}, runs = {} }
  state.options = { every = random.pick { 0.2, 2, 5 }, offset = random.maybe(0.3, 0.125) }
  task.world:server():watch("job:redlatch:period", function()
    look_at_period(state, task.world)
  end)
  state.book = holds.book(task.run, { key = task.run.prefix .. "job" })
  state.cell = updates.cell(state.book, "job's value;")
  return state
end

-- An update does not say which period it ran in: one from its call until now.
local function note_run(state, claim, period)
  local world = claim.world
  local from, to = period_at(state, world, claim.asked_at), period_at(state, world, world:now())
  state.runs[#state.runs + 1] = { from = period or from, to = period or to }
  world:check(not period or period <= to and period >= from, "a hold's period is the present one")
end

local function check_runs(state, world)
  local used = {}
  table.sort(state.runs, function(a, b)
    return a.to < b.to or a.to == b.to and a.from < b.from
  end)
  for _, run in ipairs(state.runs) do
    local period = run.from
    while used[period] do
      period = period + 1
    end
    used[period] = world:check(period <= run.to, "a period has one run")
  end
end

local function check_spent_periods(state, world)
  for _, period in ipairs(show.sorted_keys(state.spent)) do
    local its_run
    for _, run in ipairs(state.runs) do
      its_run = its_run or not run.counted and run.from <= period and period <= run.to and run
    end
    world:check(its_run, "a grant that never reaches its caller leaves the period free").counted = true
  end
end

local function refused(state, claim, code)
  local last, spent = period_at(state, claim.world, claim.asked_at + (claim.terms.wait or 0) * 0.98 - 0.01), false
  for _, run in ipairs(state.runs) do
    spent = spent or run.to >= last
  end
  claim:refused(code, spent)
end

local function prepare(task, state)
  local terms = holds.terms(task, state.habits)
  terms.wait, terms.owner = terms.wait or 6, nil
  return holds.claim(task, { state.book }, "write", terms), task.client:lock("job", state.options)
end

local function run_job(task, state, claim)
  local start = claim.hold:period()
  local period = (start - (state.options.offset or 0)) / state.options.every
  task.world:check(math.abs(period - math.floor(period + 0.5)) < 1e-3, "periods start at the offset", "%s", start)
  note_run(state, claim, math.floor(period + 0.5))
  holds.use(task, claim, state.habits)
end

function actions.try(task, state)
  local claim, lock = prepare(task, state)
  claim.terms.wait = 0
  local hold, _, code = lock:acquire(claim.terms)
  if not hold then
    return refused(state, claim, code)
  end
  claim:granted(hold)
  run_job(task, state, claim)
  holds.finish(task, claim)
end

function actions.with(task, state)
  local claim, lock = prepare(task, state)
  local code = holds.with(task, claim, function(body)
    return lock:with(claim.terms, body)
  end, function()
    run_job(task, state, claim)
  end)
  return code and refused(state, claim, code)
end

function actions.update(task, state)
  local claim, lock = prepare(task, state)
  claim.unhurried = true
  local code = state.cell:update(task, lock, claim, function()
    note_run(state, claim)
  end)
  return code and refused(state, claim, code)
end

function actions.force_release(task, state)
  local done = state.book:override()
  local _, _, code = task.client:lock("job", state.options):force_release()
  task.world:after(code and task.run.plan.client.io_timeout or 0, done)
end

function feature.finish(task, state)
  check_runs(state, task.world)
  if not (task.run.disturbed_earlier or task.run.any_closed or state.book.overridden) then
    check_spent_periods(state, task.world)
  end
  holds.check_served(task, function(wait)
    return task.client:lock("job", state.options):acquire(wait + state.options.every)
  end)
  task.world:redis("DEL", state.cell.key)
end

return feature
