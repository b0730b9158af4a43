local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local peer = require "spec.support.peer"
local relays = require "spec.support.relay"
local wait = require "spec.support.wait"

local HAND_OFF_TTL = 2

describe("hand-off", function()
  local rig = fixture()
  local lock, hold

  before_each(function()
    lock = rig.client():lock("job", { fenced = true })
    hold = assert(lock:try { lease = 300 })
  end)

  -- The waiter reports its grant, then answers questions about its hold.
  local function queue_waiter(options, url)
    local before = lock:inspect().waiters
    local waiter = peer.start(function(its_url, its_options)
      its_options.wait = its_options.wait or 30
      local its_hold, _, code = redlatch.new(its_url):lock("job", { fenced = true }):acquire(its_options)
      say(its_hold and its_hold:token() or code, its_hold and redlatch.now() + its_hold:remaining())
      for method in hear do
        say(its_hold[method](its_hold))
      end
    end, url or rig.server.url, options or {})
    wait.for_(function()
      return lock:inspect().waiters > before and rig.subscribers() > before
    end, 20, "the waiter to queue")
    wait.sleep(0.05)
    return waiter
  end

  local function ask(waiter, method)
    waiter:tell(method)
    return waiter:hear()
  end

  local function ttl()
    return rig.server:call("PTTL", "job") / 1000
  end

  it("grants the lock in the releasing script, for a short time, under a new field and token", function()
    local waiter, field = queue_waiter(), lock:inspect().holders[1]
    waiter:signal "STOP"
    assert(hold:release())
    expect.between(0.001, HAND_OFF_TTL, ttl())
    assert.not_equal(field, lock:inspect().holders[1])
    waiter:signal "CONT"
    expect.between(hold:token() + 1, math.huge, (waiter:hear()))
  end)

  it("is valid no longer than Redis keeps it, however late the message", function()
    local relay = relays.start(rig.server.port)
    local waiter = queue_waiter({}, relay.url)
    relay:delay { reply = 0.3 }
    assert(hold:release())
    local _, valid_until = waiter:hear()
    relay:partition()
    expect.between(0, ttl() + wait.now(), valid_until)
    waiter:signal "KILL"
  end)

  it("is raised to the full lease once collected, even without renewal", function()
    local waiter = queue_waiter { lease = 100, renew = false }
    assert(hold:release())
    waiter:hear()
    wait.for_(function()
      return ttl() > 90
    end, 10, "the full lease")
    wait.for_(function()
      return ask(waiter, "remaining") > 90
    end)
  end)

  it("never gives more than a short lease", function()
    local waiter = queue_waiter { lease = 0.8, renew = false }
    assert(hold:release())
    expect.between(0.001, 0.8, ttl())
    waiter:hear()
    rig.await_removal "job"
    assert.is_false(ask(waiter, "valid"))
  end)

  it("skips waiters that have died", function()
    local dead = { queue_waiter(), queue_waiter() }
    local living = queue_waiter()
    for _, waiter in ipairs(dead) do
      waiter:signal "KILL"
    end
    rig.await_subscribers(1)
    living:signal "STOP"
    assert(hold:release())
    local heir = lock:inspect().holders
    living:signal "CONT"
    living:hear()
    assert.same(heir, lock:inspect().holders)
  end)

  it("passes over a frozen waiter after the short lease, and does not let it in later", function()
    local frozen, next_in_line = queue_waiter(), queue_waiter()
    frozen:signal "STOP"
    assert(hold:release())
    local token = next_in_line:hear(10)
    frozen:signal "CONT"
    wait.sleep(0.3)
    assert.is_nil(frozen.process:poll_line())
    assert.is_true(ask(next_in_line, "release"))
    assert.is_true(frozen:hear() > token)
  end)

  it("is given back when it races with the waiter's timeout", function()
    local relay = relays.start(rig.server.port)
    local waiter = queue_waiter({ wait = 1.5 }, relay.url)
    assert.equal(1, relay:silence { match = "SUBSCRIBE" })
    wait.sleep(0.7)
    assert(hold:release())
    assert.equal(1, rig.server:call("EXISTS", "job"))
    -- A last look may collect the grant; if the waiter gives up instead, it must not leave the lock to lapse.
    if waiter:hear() ~= "timeout" then
      assert.is_true(ask(waiter, "release"))
    end
    rig.await_removal("job", 0.5)
  end)

  it("forgets a waiter that gave up", function()
    local waiter = queue_waiter { wait = 1 }
    assert.equal("timeout", (waiter:hear()))
    wait.for_(function()
      return lock:inspect().waiters == 0
    end)
    assert(hold:release())
    assert.equal(0, rig.server:call("EXISTS", "job"))
  end)

  it("ignores a message meant for an earlier wait", function()
    local listener = rig.server:connect()
    listener:call("PSUBSCRIBE", "*")
    local waiter = rig.peer(function(url)
      local its_lock = redlatch.new(url):lock "job"
      assert(assert(its_lock:acquire(20)):release())
      say()
      hear()
      return its_lock:acquire(1)
    end)
    local function await_queueing()
      wait.for_(function()
        return lock:inspect().waiters == 1 and #rig.server:call("PUBSUB", "CHANNELS") > 0
      end, 20)
      wait.sleep(0.1)
    end
    await_queueing()
    assert(hold:release())
    local grant = wait.for_(function()
      local message = listener:receive()
      return message[4]:find "^grant" and message
    end)
    listener:call "PUNSUBSCRIBE"
    listener:close()
    waiter:hear()
    assert(lock:acquire(10))
    waiter:tell()
    await_queueing()
    assert.equal(1, rig.server:call("PUBLISH", grant[3], grant[4]))
    expect.failure("timeout", waiter:join())
  end)

  it("keeps apart the queues of two databases, and of job and {job}", function()
    local waiter = queue_waiter()
    for _, other in ipairs { rig.client({ db = 1 }):lock "job", rig.client():lock "{job}" } do
      assert.equal(0, other:inspect().waiters)
      assert(assert(other:try()):release())
      assert.is_false(other:is_locked())
    end
    wait.sleep(0.1)
    assert.is_nil(waiter.process:poll_line())
  end)

  describe("in a crowd", function()
    local function start_crowd(size, rounds)
      local crowd = {}
      for i = 1, size do
        crowd[i] = rig.peer(function(url, its_rounds)
          local its_lock, turns = redlatch.new(url):lock "job", 0
          local function take_turn(its_hold)
            redlatch.sleep(0.001)
            return its_hold:call("INCR", "turns")
          end
          while assert(select(2, assert(its_lock:with(30, take_turn)))) < its_rounds do
            turns = turns + 1
          end
          return turns
        end, rounds)
      end
      wait.for_(function()
        return lock:inspect().waiters == size
      end, 30, "the crowd to queue")
      return crowd
    end

    it("shares turns evenly, at a cost that does not grow with the crowd", function()
      local crowd = start_crowd(8, 400)
      local commands = rig.server:commands_during(function()
        assert(hold:release())
        for _, member in ipairs(crowd) do
          expect.between(25, 100, member:join())
        end
      end)
      expect.between(2, 6, #commands / 400)
    end)

    it("frees the lock now and then for callers outside the queue", function()
      local listener = rig.server:connect()
      listener:call("SUBSCRIBE", "redisson_lock__channel:{job}")
      start_crowd(4, 20000)
      assert(hold:release())
      for _ = 1, 3 do
        wait.for_(function()
          return listener:receive()[3] == "0"
        end)
      end
      listener:close()
      assert(rig.client():lock("job", { poll = true }):acquire(60))
      expect.between(1, 19999, tonumber(rig.server:call("GET", "turns")))
    end)
  end)
end)
