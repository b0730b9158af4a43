local counters = require "spec.faults.counters"
local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local kinds = require "spec.support.kinds"
local leased = require "spec.faults.leased"
local wait = require "spec.support.wait"

describe("when a reply is lost", function()
  local rig = fixture()

  for _, kind in ipairs(leased.KINDS) do
    it("a " .. kinds.get(kind).title .. " is acquired, extended and released once each", function()
      local scene = leased.scene(rig, kind, { lease = 300 })
      local function losing_a_reply(fn, ...)
        local fired = scene.relay.fired()
        scene.relay:swallow_reply { match = "job" }
        local result = assert(fn(...))
        assert.is_true(scene.relay.fired() > fired)
        return result
      end
      rig.server:call("SET", "redisson_lock_token:{job}", "100000000000000") -- ahead of the clock
      local hold = losing_a_reply(scene.ours.try, scene.ours)
      assert.equal(kind == "fenced" and 100000000000001 or nil, hold:token())
      expect.failure("busy", scene.rival:try())
      losing_a_reply(hold.extend, hold, 400)
      losing_a_reply(hold.release, hold)
      assert(scene.rival:acquire { wait = 3 })
      expect.failure("busy", scene.ours:try())
    end)
  end

  for _, case in ipairs(counters) do
    it(case.name .. " counts once, and reports what the first copy did", function()
      local client, relay = rig.relayed_client()
      local handle, direct = counters.prepare(rig, client, case)
      relay:swallow_reply { match = "count", times = 2 }
      assert.equal(case.result, (assert(case.change(handle))))
      assert.equal(2, relay:stats().fired)
      assert.equal(case.after, case.read(direct))
    end)
  end

  it("without the link closing, the request is still resent in time", function()
    local client, relay = rig.relayed_client { io_timeout = 2 }
    local seats = client:semaphore "seats"
    seats:init(10)
    relay:swallow_reply { match = "seats", close = false }
    assert(seats:try(2))
    assert.equal(1, relay:stats().fired)
    assert.equal(8, seats:available())
  end)

  it("init, force_release and a release by id still report what they did", function()
    local client, relay = rig.relayed_client()
    local permits = client:expirable_semaphore "job:permits"
    permits:init(1)
    local id = assert(permits:try { renew = false }):ids()[1]
    assert(rig.client():lock("job"):try())
    for _, call in ipairs {
      { client:semaphore "job:seats", "init", 3 },
      { client:latch "job:latch", "init", 3 },
      { client:lock "job", "force_release" },
      { permits, "release", id },
    } do
      relay:swallow_reply { match = "job" }
      assert.is_true(call[1][call[2]](call[1], call[3]), call[2])
    end
    assert.equal(4, relay:stats().fired)
    assert.equal(1, permits:available())
  end)

  it("the caller's own commands and scripts are not resent", function()
    local client, relay = rig.relayed_client()
    local hold, source = assert(client:lock("job"):try()), "return redis.call('INCR', KEYS[1])"
    relay:swallow_reply { match = "count", times = 4 }
    expect.failure("unknown", client:call("INCR", "count"))
    expect.failure("unknown", client:script(source) { "count" })
    expect.failure("unknown", hold:call("INCR", "count"))
    expect.failure("unknown", hold:script(source) { "count" })
    assert.equal("4", rig.server:call("GET", "count"))
    assert.is_true(hold:release())
  end)

  describe("and Redis stays out of reach", function()
    local function lose_reply_and_link(relay, match)
      relay:swallow_reply { match = match }
      relay:refuse()
    end

    it("a failed acquire is cleaned up later, and the owner's next one counts 1", function()
      local scene = leased.scene(rig, "plain", { lease = 300, io_timeout = 0.5 })
      lose_reply_and_link(scene.relay, "job")
      expect.failure("unavailable", scene.ours:try())
      assert.equal(1, rig.server:call("EXISTS", "job"))
      assert.equal(0, scene.ours:hold_count())
      scene.relay:heal()
      assert(scene.ours:acquire(10))
      assert.equal(1, scene.ours:hold_count())
      assert(scene.ours:release())
      leased.expect_free(scene)
    end)

    for _, case in ipairs(counters) do
      it(case.name .. " is unknown, and happens at most once", function()
        local client, relay = rig.relayed_client { io_timeout = 0.4 }
        local handle, direct = counters.prepare(rig, client, case)
        lose_reply_and_link(relay, "count")
        expect.failure("unknown", case.change(handle))
        relay:heal()
        client:close()
        local count = case.read(direct)
        assert.is_true(count == case.after or count == counters.BEFORE, count)
      end)
    end
  end)
end)

describe("a release that cannot reach Redis", function()
  local rig = fixture()

  it("fails, ends the hold and its renewal, and is finished when the link is back", function()
    local scene = leased.scene(rig, "plain", { lease = 300, io_timeout = 0.5 })
    local hold = assert(scene.ours:try())
    scene.relay:partition()
    expect.failure("unknown", hold:release())
    assert.is_false(hold:valid())
    scene.relay:reset()
    scene.relay:heal()
    rig.await_removal "job"
  end)

  it("leaves the lease to lapse if the link never comes back", function()
    local scene = leased.scene(rig, "plain", { lease = 1.2, io_timeout = 0.3 })
    local ok = scene.ours:with(function()
      scene.relay:cut()
    end)
    assert.is_true(ok)
    expect.between(0, 3, (wait.timed(leased.expect_free, scene)))
  end)
end)
