local run = require "spec.chaos.run"

describe("every promise holds under faults", function()
  for seed, mode in ipairs { "standalone", "sentinel", "cluster" } do
    it("in the mode " .. mode, function()
      local plan = { mode = mode, seed = seed, seconds = 8 }
      local result = run.perform(plan)
      print(run.summary(plan, result))
      if result.violations[1] then
        run.explain(plan, result)
      end
      assert.equal(0, #result.violations)
      assert.is_true(result.faults > 0 and result.succeeded > 0)
    end)
  end
end)
