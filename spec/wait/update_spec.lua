local cqueues = require "cqueues"
local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local in_controller = require "spec.hosts.controller"
local kinds = require "spec.support.kinds"
local redlatch = require "redlatch"

local function add_one(value)
  return (value or 0) + 1, value
end

describe("lock:update", function()
  local rig = fixture()

  local function stored()
    return rig.server:call("GET", "data")
  end

  --- Runs one update for each function, all in one turn, and returns what pcall gave each.
  local function together(lock, functions)
    local outcomes = {}
    in_controller(function(spawn)
      local rival = assert(rig.client():lock("job"):try())
      local started = 0
      for i, fn in ipairs(functions) do
        spawn(function()
          while started < i - 1 do
            cqueues.sleep(0)
          end
          started = i
          outcomes[i] = { pcall(lock.update, lock, 20, "data", fn) }
        end)
      end
      while started < #functions do
        cqueues.sleep(0)
      end
      rival:release()
    end)
    return outcomes
  end

  for _, id in ipairs(kinds.ids { exclusive = true, compound = false }) do
    it("reads, writes and releases under a " .. kinds.get(id).title, function()
      local lock = kinds.open(rig.client(), id, "job")
      assert.same({ true }, { lock:update("data", add_one) })
      assert.same({ true, "1" }, { lock:update(5, "data", add_one) })
      assert.equal("2", stored())
      assert.is_false(lock:is_locked())
    end)
  end

  it("gives deadlock to a function that would wait for its own turn", function()
    local lock = rig.client():lock "job"
    assert(lock:update("first", function()
      expect.failure("deadlock", lock:update(20, "second", tostring))
      expect.failure("deadlock", lock:acquire(20))
      expect.failure("deadlock", rig.client():lock("job"):acquire(20))
      expect.failure("busy", lock:try())
    end))
  end)

  it("passes arguments and results, keeps the TTL, leaves on nil and deletes on null", function()
    local lock = rig.client({ prefix = "app:" }):lock "job"
    rig.server:call("SET", "data", "a\0", "EX", 100)
    assert.same({ true, 1, 2 }, {
      lock:update({ wait = 5 }, "data", function(value, more, ...)
        return value .. more, ...
      end, "b", 1, 2),
    })
    assert.is_true(lock:update("data", function() end))
    assert.equal("a\0b", stored())
    expect.between(1, 100, rig.server:call("TTL", "data"))
    assert.is_true(lock:update("data", function()
      return ""
    end))
    assert.equal(
      "",
      select(
        2,
        lock:update("data", function(value)
          return redlatch.null, value
        end)
      )
    )
    assert.equal(0, rig.server:call("EXISTS", "data"))
  end)

  it("shares one read and one write, in arrival order, each function in its own coroutine", function()
    local lock, functions, threads = rig.client():lock "job", {}, {}
    for i = 1, 50 do
      functions[i] = function(value)
        assert(not threads[coroutine.running()])
        threads[coroutine.running()] = true
        return add_one(value)
      end
    end
    assert(lock:update("warm", add_one))
    local outcomes
    local commands = rig.server:commands_during(function()
      outcomes = together(lock, functions)
    end)
    for i = 2, 50 do
      assert.same({ true, true, tostring(i - 1) }, outcomes[i])
    end
    assert.equal("50", stored())
    assert.equal(2, select(2, table.concat(commands, "\n"):gsub('"data"[^\n]*', "")))
  end)

  it("tells only its own caller of a function that raises, yields or returns the wrong thing", function()
    local client = rig.client()
    local lock = client:lock "job"
    local outcomes = together(lock, {
      add_one,
      function()
        error { "mine" }
      end,
      coroutine.yield,
      function()
        return {}
      end,
      function()
        return nil, select(3, client:call "PING")
      end,
      add_one,
    })
    assert.same({ false, { "mine" } }, outcomes[2])
    expect.contains("yield", outcomes[3][2])
    expect.contains("fn must return", outcomes[4][2])
    assert.same({ true, true, "cannot_yield" }, outcomes[5])
    assert.same({ true, true, "1" }, outcomes[6])
    assert.equal("2", stored())
  end)

  it("gives every caller of a turn lost if the lock went, and unknown if the reply did", function()
    local client, relay = rig.relayed_client()
    local lock = client:lock "job"
    assert(lock:update("data", add_one))
    for code, fault in pairs {
      lost = function()
        rig.server:call("DEL", "job")
      end,
      unknown = function()
        relay:swallow_reply { match = "KEEPTTL" }
      end,
    } do
      for _, outcome in ipairs(together(lock, { add_one, fault, add_one })) do
        assert.equal(code, outcome[4])
      end
    end
    assert.equal("3", stored())
    expect.failure(
      "lost",
      lock:update("data", function()
        rig.server:call("DEL", "job")
      end)
    )
  end)

  it("never says unavailable once its function has run", function()
    local client, relay = rig.relayed_client { io_timeout = 0.3 }
    local _, _, code = client:lock("job"):update("data", function()
      relay:cut()
      return "new"
    end)
    assert.is_true(code == "lost" or code == "unknown")
    assert.equal(0, rig.server:call("EXISTS", "data"))
  end)

  it("does not call an outage a timeout, though a patient caller is ahead of it", function()
    local client, relay = rig.relayed_client { io_timeout = 0.3 }
    local lock = client:lock "job"
    relay:cut()
    in_controller(function(spawn)
      spawn(function()
        assert(lock:update(20, "data", add_one))
      end)
      cqueues.sleep(0)
      expect.failure("unavailable", lock:update(0.05, "data", error))
      relay:heal()
    end)
  end)

  it("times out without running its function, while a patient caller goes on", function()
    local lock = rig.client():lock "job"
    local rival = assert(rig.client():lock("job"):try())
    expect.failure("timeout", lock:update(0, "data", error))
    in_controller(function(spawn)
      spawn(function()
        assert(lock:update(20, "data", add_one))
      end)
      expect.failure("timeout", lock:update(0.05, "data", error))
      rival:release()
    end)
    assert.equal("1", stored())
  end)

  it("re-enters for an owner that holds the lock, and refuses a certain deadlock", function()
    local client = rig.client()
    local lock = client:lock "job"
    local hold = assert(lock:try())
    assert.is_true(lock:update("data", add_one))
    assert.is_true(hold:valid())
    expect.failure("deadlock", client:lock("job", { reentrant = false }):update("data", add_one))
    assert(hold:release())
    assert.same({ true, "deadlock" }, {
      lock:update("data", function()
        return nil, select(3, lock:update(1, "data", add_one))
      end),
    })
  end)

  it("sees no deadlock in a turn that is still giving the lock back", function()
    local client, relay = rig.relayed_client()
    local lock = client:lock "job"
    relay:delay { reply = 0.05 }
    assert.is_false((pcall(lock.update, lock, "data", error)))
    assert(lock:update("data", add_one))
    assert.is_false((pcall(lock.update, lock, "data", error)))
    assert(lock:acquire())
    assert.equal("1", stored())
  end)

  it("is not what its owner's release or try finds, during a turn or after an error", function()
    local client, relay = rig.relayed_client()
    local lock = client:lock "job"
    assert(lock:try())
    assert.same({ true, 1 }, {
      lock:update("data", function()
        return 1, lock:hold_count()
      end),
    })
    relay:delay { reply = 0.05 }
    assert.is_false((pcall(lock.update, lock, "data", error)))
    assert(assert(lock:try()):release())
    assert(lock:release())
    assert.is_false(lock:is_locked())
  end)

  it("serves the callers that max_pending admitted, though they fill it", function()
    local outcomes = together(rig.client({ max_pending = 1 }):lock "job", { add_one, add_one })
    assert.equal("1", stored())
    assert.equal("overloaded", outcomes[2][4])
  end)

  it("runs one function in each period of a periodic lock", function()
    local function note_period(value)
      return (value or "") .. "x", redlatch.now()
    end
    local outcomes = together(rig.client():lock("job", { every = 0.3 }), { note_period, note_period, note_period })
    assert.equal("xxx", stored())
    expect.between(0.15, 20, outcomes[3][3] - outcomes[1][3])
  end)

  it("loses no update among processes", function()
    local peers = {}
    for i = 1, 3 do
      peers[i] = rig.peer(function(url)
        local lock = redlatch.new(url):lock "job"
        require "spec.hosts.controller"(function(spawn)
          for _ = 1, 10 do
            spawn(function()
              for _ = 1, 20 do
                assert(lock:update("data", function(value)
                  return (value or 0) + 1
                end))
              end
            end)
          end
        end)
      end)
    end
    for _, peer in ipairs(peers) do
      peer:join(60)
    end
    assert.equal("600", stored())
  end)

  it("says what is wrong with its arguments or its key", function()
    local client = rig.client()
    local lock = client:lock "job"
    for text, call in pairs {
      ["fn must be a function"] = { lock, "data" },
      ["key must be a string"] = { lock, 5, add_one },
      ["no read lock"] = { client:rwlock("job"):reader(), "data", add_one },
      ["no multi lock"] = { redlatch.multi_lock { lock }, "data", add_one },
    } do
      expect.raises(text, function()
        return lock.update(call[1], call[2], call[3])
      end)
    end
    expect.failure("config", lock:update("job", error))
    rig.server:call("LPUSH", "list", "x")
    expect.failure("redis", lock:update("list", error))
    rig.await_removal("job", 10)
  end)
end)
