local prove = require "spec.chaos.prove"

describe("chaos passes the real lock and catches", function()
  it("a plain SET NX lock", function()
    local scenario = { actions = { "set_nx_lock" }, faults = { "pause_process", "partition" }, lingering = 0.5 }
    local seed = prove.objects("exclusion", scenario)
    scenario.actions = { "lock" }
    prove.passes(scenario, seed)
  end)

  it("a build whose guarded commands skip the ownership check", function()
    prove.catches(
      "writes",
      { actions = { "lock" }, faults = { "hold_write" }, slow_processes = 0 },
      "no_ownership_check"
    )
  end)
end)
