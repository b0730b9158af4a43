local conn = require "redlatch.resty.limit.conn"
local count = require "redlatch.resty.limit.count"
local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local resty_lock = require "redlatch.resty.lock"
local wait = require "spec.support.wait"

describe("the adapter for", function()
  local rig = fixture()
  local client

  before_each(function()
    client = rig.client()
  end)

  local function await_empty()
    wait.for_(function()
      return #rig.server:keys() == 0
    end, 10, "the keys to go")
  end

  it("each module names the mistake of a dictionary's name, and of a bad key", function()
    for _, new in ipairs { resty_lock.new, count.new, conn.new } do
      expect.contains("redlatch client", select(2, new("locks", nil)))
    end
    assert.same({ nil, "nil key" }, { resty_lock:new(client):lock(nil) })
    assert.same({ nil, "nil key" }, { resty_lock:new(client):lock(false) })
    assert.same({ nil, "empty key" }, { count.new(client, 1, 1):incoming("", true) })
    assert.same({ nil, "key too long" }, { conn.new(client, 1, 1, 1):incoming(("x"):rep(70000), true) })
    expect.contains("exptime", select(2, resty_lock:new(client, { exptime = -1 })))
    expect.raises("count", function()
      count.new(client, 0, 1)
    end)
    expect.raises("burst", function()
      conn.new(client, 1, -1, 1)
    end)
  end)

  it("each module costs one round trip a call", function()
    local lock, counter, gate = resty_lock:new(client), count.new(client, 9, 60), conn.new(client, 9, 0, 1)
    local function eight_calls()
      assert(lock:lock "k" and lock:expire() and lock:unlock())
      assert(counter:incoming("k", true) and counter:uncommit "k")
      assert(gate:incoming "k" and gate:incoming("k", true) and gate:leaving "k")
    end
    eight_calls()
    assert.equal(8, #rig.server:commands_during(eight_calls))
  end)

  it("each module gives an outage's message, and never a refusal", function()
    local lost = rig.client { io_timeout = 0.05 }
    rig.server:stop()
    expect.contains("redis", select(2, resty_lock:new(lost):lock "k"))
    expect.contains("redis", select(2, count.new(lost, 1, 1):incoming("k", true)))
    expect.contains("redis", select(2, conn.new(lost, 1, 1, 1):incoming("k", true)))
  end)

  describe("resty.lock", function()
    it("keeps two objects of one caller apart, and each to one key", function()
      local first, second = resty_lock:new(client), resty_lock.new(client, { timeout = 0.02, step = 1 })
      assert.equal(0, first:lock "page")
      assert.same({ nil, "locked" }, { first:lock "other" })
      assert.same({ nil, "timeout" }, { second:lock "page" })
      assert.same({ nil, "unlocked" }, { second:unlock() })
      assert.same({ nil, "unlocked" }, { second:expire() })
      assert.equal(1, first:unlock())
      assert.equal(0, second:lock "page")
    end)

    it("leaves the data that has its key alone, as when it guards a cache fill", function()
      local lock = resty_lock:new(client)
      assert(client:call("SET", "page", "text"))
      assert.equal(0, lock:lock "page")
      assert.equal("text", client:call("GET", "page"))
      assert.equal(1, lock:unlock())
    end)

    it("lets go when its object is collected", function()
      assert(resty_lock:new(client):lock "page")
      collectgarbage()
      collectgarbage()
      await_empty()
    end)

    it("lets go after exptime, says how long the next one waited, and leaves that one alone", function()
      local first, second = resty_lock:new(client, { exptime = 0.3 }), resty_lock:new(client, { timeout = 20 })
      assert(first:lock "page")
      expect.between(0.001, 20, second:lock "page")
      assert.same({ nil, "not found" }, { first:expire() })
      assert.equal(1, first:unlock())
      assert.is_true(client:lock("resty.lock:page"):is_locked())
      assert(second:unlock())
    end)

    it("sets the time to live, by default to exptime", function()
      local lock = resty_lock:new(client, { exptime = 600 })
      assert(lock:lock(42))
      assert.is_true(lock:expire(100))
      expect.between(70, 100, rig.server:call("TTL", "resty.lock:42"))
      assert.is_true(lock:expire())
      expect.between(570, 600, rig.server:call("TTL", "resty.lock:42"))
    end)

    it("keeps the client's lease with an exptime of 0, so that a crash frees it soon", function()
      local lock = resty_lock:new(client, { exptime = 0 })
      assert(lock:lock "page")
      assert.is_true(lock:expire())
      expect.between(1, 30, rig.server:call("TTL", "resty.lock:page"))
    end)
  end)

  describe("resty.limit.count", function()
    it("counts for all clients, rehearses, and takes a count back", function()
      local ours, theirs = count.new(client, 2, 600), count.new(rig.client(), 2, 600)
      assert.same({ 0, 1 }, { ours:incoming "ip" })
      assert.same({}, rig.server:keys())
      assert.equal(2, ours:uncommit "ip")
      assert.same({ 0, 1 }, { ours:incoming("ip", true) })
      assert.same({ 0, 0 }, { theirs:incoming("ip", true) })
      assert.same({ nil, "rejected" }, { ours:incoming("ip", true) })
      assert.same({ nil, "rejected" }, { ours:incoming "ip" })
      assert.equal(1, ours:uncommit "ip")
      assert.same({ 0, 0 }, { theirs:incoming("ip", true) })
      assert.same({ 0, 1 }, { count.new(client, 2, 60):incoming("ip", true) })
    end)

    it("ends the window a fixed time after its first request, and leaves nothing", function()
      local limiter = count.new(client, 5, 600)
      assert(limiter:incoming("ip", true))
      rig.server:call("PEXPIRE", "resty.limit.count:600000:ip", 60000)
      assert(limiter:incoming("ip", true))
      expect.between(30, 60, rig.server:call("TTL", "resty.limit.count:600000:ip"))
      rig.server:call "FLUSHALL"
      limiter = count.new(rig.client { io_timeout = 1 }, 5, 0.2)
      assert(limiter:incoming("ip", true) and limiter:incoming("ip", true) and limiter:uncommit "ip")
      await_empty()
    end)

    it("counts and takes back once when a reply is lost", function()
      local relayed, relay = rig.relayed_client()
      local limiter = count.new(relayed, 9, 600)
      assert(limiter:incoming("ip", true) and limiter:incoming("ip", true) and limiter:uncommit "ip")
      relay:swallow_reply { match = "resty" }
      assert.same({ 0, 7 }, { limiter:incoming("ip", true) })
      relay:swallow_reply { match = "resty" }
      assert.equal(8, limiter:uncommit "ip")
      assert.equal(2, relay:stats().fired)
    end)
  end)

  describe("resty.limit.conn", function()
    it("delays the burst, rejects the rest, and leaves nothing", function()
      local limiter, delays = conn.new(client, 2, 3, 0.5), {}
      for level = 1, 5 do
        assert.equal(level, select(2, limiter:incoming "ip"))
        assert.is_false(limiter:is_committed())
        local delay, reached = limiter:incoming("ip", true)
        delays[reached] = delay
        assert.is_true(limiter:is_committed())
      end
      assert.same({ 0, 0, 0.5, 0.5, 1 }, delays)
      assert.same({ nil, "rejected" }, { conn.new(rig.client(), 2, 3, 1):incoming("ip", true) })
      assert.same({ nil, "rejected" }, { limiter:incoming "ip" })
      limiter:set_conn(3)
      assert.equal(4, limiter:leaving("ip", 1.5))
      assert.same({ 1, 5 }, { limiter:incoming "ip" })
      for level = 3, 0, -1 do
        assert.equal(level, limiter:leaving "ip")
      end
      assert.equal(0, limiter:leaving "ip")
      assert.same({}, rig.server:keys())
      assert.equal(0, client:stats().holds)
    end)

    it("keeps a live process's connections, and gets a dead one's back", function()
      local worker = rig.peer(function(url)
        local own = assert(redlatch.new { url = url, lease = 0.6, renew = false, takeover = 0.3 })
        say(require("redlatch.resty.limit.conn").new(own, 1, 0, 1):incoming("ip", true))
        hear()
      end)
      assert.equal(0, (worker:hear()))
      wait.sleep(0.9)
      assert.same({ nil, "rejected" }, { conn.new(client, 1, 0, 1):incoming("ip", true) })
      worker:signal "KILL"
      await_empty()
    end)
  end)
end)
