local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local redlatch = require "redlatch"

describe("a hold's state", function()
  local rig = fixture()

  it("is held, then released or lost, for every hold", function()
    local lock = rig.client():lock "job"
    local hold = assert(lock:try())
    assert.same({ "held" }, { hold:state() })
    assert.is_true(hold:await_valid(0))
    assert(hold:release())
    assert.same({ "released" }, { hold:state() })
    expect.failure("not_owner", hold:await_valid())

    hold = assert(lock:try { lease = 0.1, renew = false })
    assert.same({ true, "lost" }, { hold:await_lost(10) })
    assert.same({ "lost", "its lease ran out" }, { hold:state() })
    expect.failure("lost", hold:await_valid())
  end)

  it("is suspended while Redis is silent, and re-entry waits for the outcome", function()
    local client, relay = rig.relayed_client { takeover = 0.2 }
    local lock = client:lock "job"
    local hold = assert(lock:acquire(10))
    relay:partition()
    assert.same({ true, "suspended" }, { hold:await_lost(10) })
    assert.equal(0, hold:remaining())
    expect.contains("(suspended)", tostring(hold))
    expect.failure("timeout", hold:await_valid(0.05))
    expect.failure("unavailable", lock:try())
    relay:heal()
    local again = assert(lock:acquire(20))
    assert.equal(2, lock:hold_count())
    assert.is_true(again:await_valid(20))
  end)

  it("keeps with from saying true of a suspended hold that Redis could not be asked about", function()
    local client, relay = rig.relayed_client { takeover = 0.2, io_timeout = 0.5 }
    expect.failure(
      "unknown",
      client:lock("job"):with(10, function(hold)
        relay:partition()
        assert(hold:await_lost(10))
      end)
    )
    relay:heal()
  end)
end)

describe("the option", function()
  local rig = fixture()

  it("takeover lies between 0.1 s and half the lease, unless it is inherited or nothing is renewed", function()
    local client = rig.client { takeover = 5 }
    local wrong = { { takeover = 0.05 }, { takeover = 16 }, { takeover = 1, lease = 1 }, { takeover = true } }
    for _, options in ipairs(wrong) do
      for _, use in ipairs { "client", "handle", "call" } do
        expect.raises("takeover must be", function()
          return use == "client" and rig.client(options)
            or use == "handle" and client:lock("job", options)
            or client:lock("job"):try(options)
        end)
        options.url = nil
      end
    end
    expect.between(0.1, 1, assert(client:lock("short"):try { lease = 2 }):remaining())
    expect.between(20, 30, assert(client:lock("off"):try { takeover = false }):remaining())
    expect.between(20, 30, assert(client:lock("fixed"):try { renew = false }):remaining())
  end)

  it("confirm is grants, or all with replicas", function()
    expect.raises("confirm must be", function()
      redlatch.new { confirm = "every" }
    end)
    expect.raises("needs replicas", function()
      redlatch.new { confirm = "all", replicas = 0 }
    end)
  end)

  it("fenced = clock gives tokens that rise past a lost counter, through hand-offs too", function()
    local lock = rig.client():lock("job", { fenced = "clock" })
    local began = tonumber(rig.server:call("TIME")[1]) * 1e6
    local hold = assert(lock:try())
    expect.between(began, began + 6e7, hold:token())
    expect.between(1, 86400, rig.server:call("TTL", "redisson_lock_token:{job}"))
    local waiter = rig.parked(rig.peer, function(url)
      return ("%.0f"):format(assert(redlatch.new(url):lock("job", { fenced = "clock" }):acquire(20)):token())
    end)
    rig.server:call("DEL", "redisson_lock_token:{job}")
    assert(hold:release())
    expect.between(hold:token() + 1, math.huge, tonumber(waiter:join()))

    rig.server:call("SET", "redisson_lock_token:{job}", "8000000000000000")
    assert.equal(8000000000000001, assert(lock:acquire(20)):token())
    expect.raises("fenced must be", function()
      rig.client():lock("job", { fenced = "time" })
    end)
  end)
end)
