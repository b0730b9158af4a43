local report = require "spec.sim.crowd.report"

describe("a waiting room", function()
  it("keeps its promises to a crowd, through an outage #heavy", function()
    assert(report(750, 1))
  end)
end)
