-- Shows that a check can fail: on a written history, or in a run of a broken build.
local assert = require "luassert"
local check = require "spec.chaos.checker"
local history = require "spec.chaos.history"
local run = require "spec.chaos.run"

local prove = {}

local SEEDS = 12

-- The names of the checks that object to a history, given as lines that start with the actor.
local function objections(text)
  local events, names = {}, {}
  for actor, line in text:gmatch "(%S+) ([^\n]+)" do
    events[#events + 1] = history.parse(actor, line)
  end
  for i, violation in ipairs(check(events)) do
    names[i] = violation.check
  end
  return table.concat(names, " ")
end

--- Checks that `name` accepts the history with its gap filled by `good`, and objects to each of the others.
function prove.tells_apart(name, template, good, ...)
  assert.equal("", objections(template:format(good)))
  for _, bad in ipairs { ... } do
    assert.equal(name, objections(template:format(bad)), bad)
  end
end

local function perform(seed, scenario, mutant)
  local plan = { mode = "standalone", seed = seed, seconds = 3, nginx = false, names = 1, fault_interval = 0.05 }
  plan.build = mutant and ("%s/mutants/%s/.build"):format(os.getenv "REDLATCH_BUILD", mutant)
  for name, value in pairs(scenario) do
    plan[name] = value
  end
  return run.perform(plan), plan
end

--- Checks that the check `name` objects to a short run of `scenario`, a plan for run.lua, on the build that
--- spec/sim/mutants/`mutant`.patch makes. Timing decides whether a fault meets the flaw, so that may take a few
--- seeds. Returns the seed.
function prove.objects(name, scenario, mutant)
  for seed = 1, SEEDS do
    for _, violation in ipairs(perform(seed, scenario, mutant).violations) do
      if violation.check == name then
        print(("%s, seed %d: %s"):format(mutant or scenario.actions[1], seed, violation.description))
        return seed
      end
    end
  end
  error(("nothing was caught in %d seeds"):format(SEEDS))
end

--- Checks that no check objects to a short run of `scenario`.
function prove.passes(scenario, seed)
  local result, plan = perform(seed, scenario)
  if result.violations[1] then
    run.explain(plan, result)
  end
  assert.equal(0, #result.violations)
end

--- The broken build is caught, and the real one passes under the same seed.
function prove.catches(name, scenario, mutant)
  prove.passes(scenario, prove.objects(name, scenario, mutant))
end

return prove
