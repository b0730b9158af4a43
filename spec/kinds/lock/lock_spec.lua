local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local wait = require "spec.support.wait"

local unpack = table.unpack or unpack

local UUID = ("%x"):rep(8) .. ("%-" .. ("%x"):rep(4)):rep(3) .. "%-" .. ("%x"):rep(12)

describe("a lock", function()
  local rig = fixture()
  local client, lock

  before_each(function()
    client = rig.client()
    lock = client:lock "job"
  end)

  local function ttl()
    return rig.server:call("PTTL", "job") / 1000
  end

  describe("in Redis", function()
    it("is Redisson's hash with a 30 s lease, and nothing once released", function()
      local hold = assert(lock:try())
      local field, count = unpack(rig.server:call("HGETALL", "job"))
      assert.matches("^" .. UUID .. ":%d+$", field)
      assert.equal("1", count)
      assert.same({ field }, lock:inspect().holders)
      expect.between(25, 30, ttl())
      assert(hold:release())
      assert.same({}, rig.server:keys())
    end)

    it("never uses a field twice", function()
      local seen = {}
      for _, handle in ipairs { lock, lock, rig.client():lock "job", lock } do
        assert(handle:try())
        local field = rig.server:call("HKEYS", "job")[1]
        assert.is_nil(seen[field])
        seen[field] = true
        assert(handle:release())
      end
    end)

    it("respects a foreign holder", function()
      rig.server:call("HSET", "job", "someone:1", 2)
      rig.server:call("PEXPIRE", "job", 30000)
      expect.failure("busy", lock:try())
      expect.failure("not_owner", lock:release())
      assert.same({ "someone:1", "2" }, rig.server:call("HGETALL", "job"))
    end)

    it("announces a release and a forced one on Redisson's channel", function()
      local listener = rig.server:connect()
      listener:call("SUBSCRIBE", "redisson_lock__channel:{job}")
      for _, release in ipairs { lock.release, lock.force_release } do
        assert(lock:try())
        assert(release(lock))
        assert.same({ "message", "redisson_lock__channel:{job}", "0" }, listener:receive())
      end
      listener:close()
    end)
  end)

  describe("lease", function()
    it("comes from the call, else the handle, else the client, and is not remembered", function()
      local other = rig.client { lease = 100 }
      local handle = other:lock("job", { lease = 200 })
      for _, step in ipairs { { 3600, handle, { lease = 3600 } }, { 200, handle }, { 100, other:lock "job" } } do
        local hold = assert(step[2]:try(step[3]))
        expect.between(step[1] - 5, step[1], ttl())
        assert(hold:release())
      end
    end)

    it("is counted by the holder from the request, less a margin", function()
      local slow, relay = rig.relayed_client()
      relay:delay { reply = 0.2 }
      local hold = assert(slow:lock("job"):try { lease = 10 })
      local in_redis = ttl()
      expect.between(5, in_redis, hold:remaining())
      relay:heal()
    end)
  end)

  describe("on re-entry", function()
    it("counts locally, without a command", function()
      assert(lock:try { lease = 10 })
      local commands = rig.server:commands_during(function()
        assert(lock:try { lease = 1 })
        assert(lock:try { lease = 1 })
        assert.equal(3, lock:hold_count())
        assert(lock:release())
        assert(lock:release())
      end)
      assert.same({}, commands)
      assert.same({ "1" }, rig.server:call("HVALS", "job"))
      expect.between(5, 10, ttl())
    end)

    it("neither shortens the lease nor stops renewal", function()
      local outer = assert(lock:try { lease = 0.9 })
      assert(lock:try { lease = 0.05, renew = false })
      expect.failure("timeout", outer:await_lost(1.3))
      assert.equal(1, rig.server:call("EXISTS", "job"))
    end)

    it("stays held whichever hold is released first", function()
      local outer, inner = assert(lock:try()), assert(lock:try())
      assert(outer:release())
      assert.is_true(inner:valid())
      assert.is_true(lock:is_locked())
      assert(inner:release())
      assert.is_false(lock:is_locked())
    end)

    it("asks Redis again if the outer hold was lost", function()
      local outer = assert(lock:try { lease = 0.3, renew = false })
      local rival = assert(rig.client():lock("job"):acquire(10))
      expect.failure("busy", lock:try())
      assert(rival:release())
      local fresh = assert(lock:try())
      assert.is_false(outer:valid())
      expect.failure("lost", outer:release())
      assert.is_true(fresh:valid())
      assert.is_true(lock:is_locked())
    end)
  end)

  describe("that is fenced", function()
    local COUNTER = "redisson_lock_token:{job}"

    it("counts grants, by any call, in Redisson's counter", function()
      local fenced, tokens = client:lock("job", { fenced = true }), {}
      local function note(hold)
        tokens[#tokens + 1] = hold:token() - 100000000000000
        return hold
      end
      rig.server:call("SET", COUNTER, "100000000000000") -- ahead of the clock
      assert(note(fenced:try()):release())
      assert(note(fenced:acquire()):release())
      assert(note(fenced:acquire { lease = 5, renew = false }):release())
      assert(assert(lock:try()):release())
      assert(fenced:with(note))
      note(fenced:acquire(1))
      assert(fenced:force_release())
      assert.same({ 1, 2, 3, 4, 5 }, tokens)
      assert.equal("100000000000005", rig.server:call("GET", COUNTER))
      assert.equal(-1, rig.server:call("PTTL", COUNTER))
    end)

    it("gives tokens that rise though the counter is lost or set back, by a hand-off too", function()
      local function draw()
        local hold = assert(rig.client():lock("job", { fenced = true }):try())
        return hold:token(), hold
      end
      local first, hold = draw()
      assert(hold:release())
      rig.server:call("DEL", COUNTER)
      local second
      second, hold = draw()
      local waiter = rig.parked(rig.peer, function(url)
        local its_hold = assert(require("redlatch").new(url):lock("job", { fenced = true }):acquire(20))
        return ("%.0f"):format(its_hold:token())
      end)
      rig.server:call("SET", COUNTER, 3)
      assert(hold:release())
      assert.is_true(first < second and second < tonumber(waiter:join()))
      assert.equal(14, #rig.server:call("GET", COUNTER))
    end)

    it("keeps its counter for good beside a handle with tokens from the clock", function()
      for _, fenced in ipairs { "clock", true, "clock" } do
        assert(assert(client:lock("job", { fenced = fenced }):try()):release())
      end
      assert.equal(-1, rig.server:call("PTTL", COUNTER))
    end)

    it("spends no token on a refusal", function()
      assert(lock:try())
      expect.failure("busy", rig.client():lock("job", { fenced = true }):try())
      assert.is_nil(rig.server:call("GET", COUNTER))
    end)

    it("gives large tokens exactly", function()
      rig.server:call("SET", COUNTER, "9007199254740990")
      assert.equal(9007199254740991, assert(client:lock("job", { fenced = true }):try()):token())
    end)

    it("undoes a grant whose token failed to rise", function()
      local fenced = client:lock("job", { fenced = true })
      rig.server:call("SET", COUNTER, "100000000000000")
      assert(assert(fenced:try()):release())
      rig.server:call("DEL", COUNTER)
      expect.contains("token", expect.failure("redis", fenced:try()))
      rig.await_removal "job"
    end)
  end)

  describe("that polls", function()
    it("never subscribes, and backs off", function()
      assert(lock:try())
      local polling = rig.client():lock("job", { poll = true })
      expect.failure("busy", polling:try())
      local commands = rig.server:commands_during(function()
        expect.failure("timeout", polling:acquire(1))
      end)
      expect.between(4, 40, #commands)
      assert.is_nil(table.concat(commands):find "SUBSCRIBE")
    end)

    it("notices a release that nobody announced", function()
      rig.server:call("HSET", "job", "someone:1", 1)
      rig.server:call("PEXPIRE", "job", 60000)
      local waiter = rig.peer(function(url)
        local polling = redlatch.new(url):lock("job", { poll = true })
        say(select(3, polling:acquire(0.3)))
        assert(polling:acquire(20))
        return redlatch.now()
      end)
      assert.equal("timeout", waiter:hear())
      wait.sleep(0.3)
      local freed_at = wait.now()
      rig.server:call("DEL", "job")
      expect.between(freed_at, freed_at + 1.2, waiter:join())
    end)
  end)
end)
