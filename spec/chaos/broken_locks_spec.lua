local run = require "spec.chaos.run"

local SEEDS = 12

-- A short run in which four processes share one lock, and meet only the scenario's faults.
local function perform(seed, scenario, workload, mutant)
  local plan = { mode = "standalone", seed = seed, seconds = 3, nginx = false, names = 1, fault_interval = 0.05 }
  plan.workloads, plan.build = { workload }, mutant and os.getenv "REDLATCH_BUILD" .. "/mutants/" .. mutant .. "/module"
  for name, value in pairs(scenario) do
    plan[name] = value
  end
  return run.perform(plan), plan
end

-- Timing decides whether a fault meets the flaw, so this may take a few seeds. The real lock then faces the same one.
local function catches(check, scenario, workload, mutant)
  for seed = 1, SEEDS do
    for _, violation in ipairs(perform(seed, scenario, workload, mutant).violations) do
      if violation.check == check then
        print(("%s, seed %d: %s"):format(mutant or workload, seed, violation.description))
        local result, plan = perform(seed, scenario, "lock")
        if result.violations[1] then
          run.explain(plan, result)
        end
        return assert.equal(0, #result.violations)
      end
    end
  end
  error(("nothing was caught in %d seeds"):format(SEEDS))
end

describe("chaos passes the real lock and catches", function()
  it("a plain SET NX lock", function()
    catches("exclusion", { faults = { "pause_process", "partition" }, lingering = 0.5 }, "set_nx_lock")
  end)

  it("a build that counts validity from the reply", function()
    catches("exclusion", { faults = { "delay_replies" }, lingering = 1, lapsing = 1 }, "lock", "validity_from_reply")
  end)

  it("a build whose guarded commands skip the ownership check", function()
    catches("writes", { faults = { "hold_write" }, slow_processes = 0 }, "lock", "no_ownership_check")
  end)
end)
