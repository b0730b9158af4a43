local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local redlatch = require "redlatch"

local YEAR = 365 * 86400

describe("a lock with every", function()
  local rig = fixture()

  it("is granted once in a period of Redis's clock, counted from the offset", function()
    local now = tonumber(rig.server:call("TIME")[1])
    local options = { every = 3600, offset = (now - 100) % 3600, fenced = true }
    local hold = assert(rig.client():lock("job", options):try())
    assert.equal(now - 100, hold:period())
    assert.equal(tonumber(rig.server:call("GET", "redisson_lock_token:{job}")), hold:token())
    assert(hold:release())
    expect.failure("busy", rig.client():lock("job", options):try())
    expect.failure("timeout", rig.client():lock("job", options):acquire(0.05))
    expect.between(3400, 3560, rig.server:call("TTL", rig.server:call("KEYS", "job:redlatch:period*")[1]))
    assert.is_nil(assert(rig.client():lock("job"):try()):period())
  end)

  it("waits for the next period, and for an earlier run to end", function()
    local lock, rival = rig.client():lock("job", { every = 0.2 }), rig.client():lock("job", { every = 0.2 })
    local first = assert(lock:try())
    expect.failure("timeout", rival:acquire(0.45))
    assert(first:release())
    local last = first:period()
    for _ = 1, 3 do
      local hold = assert(rival:acquire(10))
      expect.between(last + 0.199, math.huge, hold:period())
      last = hold:period()
      assert(hold:release())
    end
  end)

  it("gives its period back when a grant is undone", function()
    local client = rig.client()
    local lock = client:lock("a", { every = YEAR })
    assert(rig.client():lock("b"):try())
    expect.failure("busy", redlatch.multi_lock({ lock, client:lock "b" }):try())
    assert(assert(lock:try()):release())
    expect.failure("busy", lock:try())
  end)

  it("refuses an offset without a period", function()
    expect.raises("offset needs every", function()
      rig.client():lock("job", { offset = 5 })
    end)
  end)
end)
