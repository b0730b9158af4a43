local prove = require "spec.chaos.prove"

-- Long holds, with a lease so long that only a takeover can end them.
local function scenario(window, fields)
  fields.profile, fields.actions, fields.lingering, fields.lapsing = "takeover", { "lock" }, 1, 0
  fields.client, fields.slow_processes, fields.longest_hold = { lease = 9, takeover = window }, 0, 1.5
  return fields
end

describe("chaos passes the real takeover and catches a build that", function()
  it("takes over at once", function()
    prove.catches("exclusion", scenario(0.3, { faults = { "sever_in_turn" } }), "takeover_at_once")
  end)

  it("ignores which server made the record", function()
    local moving = { mode = "cluster", faults = { "migrate_slot" }, migrated = { "lock:1" }, longest_fault = 0.1 }
    moving.fault_interval = 0.5
    prove.catches("exclusion", scenario(0.1, moving), "any_server")
  end)
end)
