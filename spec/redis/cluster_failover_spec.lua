local cluster = require "spec.support.cluster"
local expect = require "spec.support.expect"
local fixture = require "spec.redis.fixture"
local primitives = require "spec.support.primitives"
local wait = require "spec.support.wait"

describe("a lock on a cluster that fails over", function()
  local nodes
  fixture.clean_up_after_each()

  lazy_setup(function()
    nodes = cluster.start { replicas = 1 }
  end)

  lazy_teardown(function()
    nodes:stop()
  end)

  local function survives(name, lease, fail_over)
    local options = nodes:options { lease = lease }
    local lock = fixture.connect(options):lock(name)
    local hold = assert(lock:try())
    local entered_at = primitives.start_waiter(primitives.lock, nodes:options(), name)
    wait.for_(function()
      return assert(lock:inspect()).waiters == 1
    end, 20, "the waiter to queue")

    fixture.await_renewal(fail_over(nodes:primary_of(name)), name)
    assert.is_true(hold:valid())
    expect.failure("busy", fixture.connect(nodes:options()):lock(name):try())
    local released_at = wait.now()
    assert.is_true(hold:release())
    expect.between(released_at, math.huge, entered_at())
  end

  it("stays held, and reaches its waiter, when primary and replica swap", function()
    survives("swapped", 9, function(primary)
      return assert(nodes:fail_over(primary))
    end)
  end)

  it("stays held, and reaches its waiter, when the primary dies", function()
    survives("orphaned", 9, function(primary)
      local replica = nodes:replicas_of(primary)[1]
      primary:stop()
      nodes:promote(replica)
      return replica
    end)
  end)
end)
