local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local peer = require "spec.support.peer"
local wait = require "spec.support.wait"

local WAIT, IO_TIMEOUT, SLACK = 0.2, 0.3, 2.5

describe("a call's deadline", function()
  local rig = fixture()

  local function expect_prompt_failure(code, handle, method)
    local seconds, _, message, actual = wait.timed(handle[method], handle, { wait = WAIT })
    assert.equal(code, actual, message)
    expect.between(WAIT, WAIT + IO_TIMEOUT + SLACK, seconds)
  end

  it("covers a listener that never answers, for every primitive", function()
    local client, relay = rig.relayed_client { io_timeout = IO_TIMEOUT }
    relay:partition()
    for _, handle in ipairs {
      client:lock "job",
      client:lock("job", { poll = true }),
      client:fair_lock "job",
      client:rwlock("job"):reader(),
      client:semaphore "job",
      client:expirable_semaphore "job",
    } do
      expect_prompt_failure("unavailable", handle, "acquire")
    end
    expect_prompt_failure("unavailable", client:latch "job", "await")
  end)

  it("covers a server that freezes, while holds on another server are renewed", function()
    local hold = assert(rig.client():lock("job"):try { lease = 0.9 })
    local frozen = rig.start_server()
    local client = rig.client { url = frozen.url, io_timeout = IO_TIMEOUT, lease = 0.9 }
    local doomed = assert(client:lock("held"):try())
    frozen:signal "STOP"
    expect_prompt_failure("unavailable", client:lock "job", "acquire")
    assert.is_true(doomed:await_lost(10))
    expect.failure("timeout", hold:await_lost(0.5))
  end)

  it("covers a subscription that is never confirmed", function()
    local client, relay = rig.relayed_client { io_timeout = IO_TIMEOUT }
    assert(rig.client():lock("job"):try())
    relay:hold_request { match = "SUBSCRIBE", times = 100 }
    expect_prompt_failure("timeout", client:lock "job", "acquire")
    assert.is_true(relay:stats().fired > 0)
  end)

  it("covers a TLS handshake with a mute server and with a plain one", function()
    local _, relay = rig.relayed_client()
    relay:partition()
    for _, address in ipairs { relay.address, rig.server.address } do
      -- No authorities are read, which can take seconds under a sanitizer.
      local client = rig.client { url = "rediss://" .. address, io_timeout = IO_TIMEOUT, tls = { verify = false } }
      local seconds, _, message, code = wait.timed(client.call, client, "PING")
      assert.is_true(code == "tls" or code == "unavailable", code)
      expect.contains("TLS", message)
      expect.between(0, IO_TIMEOUT + SLACK, seconds)
    end
  end)

  describe("with a slow name server", function()
    local function run(fn)
      local env = { LD_PRELOAD = os.getenv "REDLATCH_BUILD" .. "/slow_resolver.so" }
      return peer.start_with({ env = env }, fn, rig.server.port):join()
    end

    it("covers the lookup, which delays no renewal", function()
      run(function(port)
        local hold = assert(redlatch.new("quick.test:" .. port):lock("job"):try { lease = 0.9 })
        local start = redlatch.now()
        local slow = redlatch.new { url = "slow.test:" .. port, io_timeout = 0.3 }
        expect.contains("slow.test", expect.failure("unavailable", slow:lock("other"):acquire(0.2)))
        expect.between(0.2, 2, redlatch.now() - start)
        expect.failure("timeout", hold:await_lost(1.2))
        expect.equal(true, hold:release())
      end)
    end)

    it("keeps renewing while the watchdog itself has a name to look up", function()
      run(function(port)
        local hold = assert(redlatch.new("127.0.0.1:" .. port):lock("job"):try { lease = 0.9 })
        local slow = redlatch.new { url = "slow.test:" .. port, io_timeout = 10 }
        assert(slow:lock("other"):try { lease = 0.9 })
        expect.failure("timeout", hold:await_lost(1.6))
        expect.equal(true, hold:release())
      end)
    end)

    it("names a host that does not exist", function()
      run(function(port)
        local client = redlatch.new { url = "missing.test:" .. port, io_timeout = 0.3 }
        expect.contains("missing.test", expect.failure("unavailable", client:lock("job"):try()))
      end)
    end)
  end)
end)
