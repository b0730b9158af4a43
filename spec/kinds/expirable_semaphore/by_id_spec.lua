local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local wait = require "spec.support.wait"

describe("permits that another client took", function()
  local rig = fixture()
  local taker, theirs, ours

  before_each(function()
    taker = rig.client { label = "exporter" }
    theirs, ours = taker:expirable_semaphore "seats", rig.client():expirable_semaphore "seats"
    assert(ours:init(3))
  end)

  local function await_end(hold)
    wait.for_(function()
      return not hold:valid()
    end)
  end

  it("are extended, and never shortened", function()
    local ids = assert(theirs:try(2, { lease = 60, renew = false })):ids()
    assert.is_true(ours:extend(ids, 600))
    assert.is_true(ours:extend(ids[1], 5))
    assert(ours:release(ids[2]))
    expect.between(570, 600, assert(ours:inspect()).remaining)
  end)

  it("are extended all or none", function()
    local ids = assert(theirs:try(2, { lease = 60, renew = false })):ids()
    assert(ours:release(ids[2]))
    expect.failure("not_owner", ours:extend(ids, 600))
    expect.failure("not_owner", ours:extend("no id", 600))
    expect.between(30, 60, assert(ours:inspect()).remaining)
    expect.raises("seconds", function()
      ours:extend(ids[1])
    end)
  end)

  it("outlast their taker's belief in them once they are extended", function()
    local hold = assert(theirs:try { lease = 60, renew = false })
    assert(hold:extend(0.5))
    assert(ours:extend(hold:ids(), 600))
    await_end(hold)
    wait.sleep(0.1)
    taker:close()
    assert.is_true(ours:release(hold:ids()))
  end)

  it("are no loss to their taker when they are released by id", function()
    local brief, long = assert(theirs:try { lease = 0.5, renew = false }), assert(theirs:try { renew = false })
    assert(ours:release { brief:ids()[1], long:ids()[1] })
    await_end(brief)
    long:release()
    assert.equal(0, taker:stats().losses)
    assert.equal(0, taker:stats().holds)
  end)

  it("are shown with their ids and their client", function()
    assert.same({ holders = {}, remaining = 0, waiters = 0, clients = {} }, ours:inspect())
    local ids = assert(theirs:try(3)):ids()
    local report = wait.for_(function()
      local report = assert(ours:inspect())
      return next(report.clients) and report
    end)
    assert.same(ids, report.holders)
    assert.equal("exporter", report.clients[taker:id()].label)
    expect.between(10, 30, report.remaining)
  end)
end)
