local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local peer = require "spec.support.peer"
local process = require "spec.support.process"
local wait = require "spec.support.wait"

local ENDLESS = 1000000
-- Redis serves other clients every 100,000 instructions, so the empty loop keeps its BUSY answers prompt.
local TEN_SECOND_SCRIPT = [[
  local stop = redis.call("TIME")[1] + 10
  while redis.call("TIME")[1] + 0 < stop do
    for _ = 1, 100000 do end
  end
]]

-- Each puts the server into a passing state and returns the function that ends it.
local STATES = {}

function STATES.BUSY(server)
  server:call("CONFIG", "SET", "lua-time-limit", 10)
  local runner = server:connect()
  runner:send("EVAL", TEN_SECOND_SCRIPT, 0)
  wait.for_(function()
    return not server:try "PING"
  end)
  return function()
    server:call("SCRIPT", "KILL")
    runner:receive()
    runner:close()
  end
end

function STATES.LOADING(_, relay)
  relay:answer { reply = "-LOADING Redis is loading the dataset in memory\r\n", times = ENDLESS }
  return function()
    relay:heal()
  end
end

function STATES.OOM(server)
  server:call("CONFIG", "SET", "maxmemory", 1)
  return function()
    server:call("CONFIG", "SET", "maxmemory", 0)
  end
end

function STATES.MISCONF(server)
  server:call("CONFIG", "SET", "save", "3600 1")
  process.run { "mkdir", server.dir .. "/dump.rdb" }
  server:call "BGSAVE"
  wait.for_(function()
    return server:info "rdb_last_bgsave_status" == "err"
  end)
  return function()
    server:call("CONFIG", "SET", "save", "")
  end
end

describe("a server that answers", function()
  local rig = fixture()

  for _, state in ipairs { "BUSY", "LOADING", "OOM", "MISCONF" } do
    describe(state, function()
      it("is retried with spacing and then reported as such", function()
        local client, relay = rig.relayed_client { io_timeout = 0.9 }
        local seats = client:semaphore "seats"
        seats:init(1)
        local errors_before = rig.server:info "total_error_replies"
        local recover = STATES[state](rig.server, relay)
        for _, handle in ipairs { client:lock "job", seats } do
          local seconds, _, message, code = wait.timed(handle.acquire, handle, { wait = 0.2 })
          expect.contains(state, message)
          assert.equal("redis", code, message)
          expect.between(0.2, 5, seconds)
        end
        recover()
        expect.between(4, 100, rig.server:info "total_error_replies" - errors_before + relay:stats().fired)
        assert.equal(0, rig.server:call("EXISTS", "job"))
        assert.equal(1, seats:available())
      end)

      it("for a moment costs neither a hold nor a wait", function()
        local client, relay = rig.relayed_client()
        local hold = assert(client:lock("held"):try { lease = 1.8 })
        local waiter = peer.start(function(url)
          local lock = redlatch.new(url):lock "job"
          say(lock:is_locked())
          hear()
          return assert(lock:acquire(20)):release()
        end, relay.url)
        waiter:hear()
        local recover = STATES[state](rig.server, relay)
        waiter:tell()
        wait.sleep(0.7)
        recover()
        assert.is_true(waiter:join())
        expect.failure("timeout", hold:await_lost(1.2))
        assert.is_true(hold:release())
      end)
    end)
  end

  it("OOM half-way through the caller's script does not make it run again", function()
    STATES.OOM(rig.server)
    local script = rig.client():script "redis.call('PUBLISH', 'news', 'sold') return redis.call('SET', KEYS[1], 1)"
    expect.contains("OOM", expect.failure("redis", script { "key" }))
    assert.matches("^calls=1,", rig.server:info "cmdstat_publish")
  end)

  it("OOM still renews and releases every kind of hold", function()
    local client = rig.client { lease = 0.9 }
    local permits = client:expirable_semaphore "permit"
    permits:init(1)
    local holds = {}
    for i, handle in ipairs {
      client:lock "plain",
      client:fair_lock "fair",
      client:rwlock("write"):writer(),
      client:rwlock("read"):reader(),
      permits,
    } do
      holds[i] = assert(handle:try())
    end
    STATES.OOM(rig.server)
    wait.sleep(1.1)
    for _, hold in ipairs(holds) do
      assert.is_true(hold:valid(), tostring(hold))
      assert(hold:release())
    end
    assert.equal(0, rig.server:call("EXISTS", "plain", "fair", "write", "read"))
    assert.equal("1", rig.server:call("GET", "permit"))
  end)
end)

describe("a server that evicts keys", function()
  local rig = fixture { "--maxmemory", "4mb", "--maxmemory-policy", "volatile-ttl" }

  local function findings(client)
    local by_code = {}
    for _, finding in ipairs(assert(client:check())) do
      by_code[finding.code] = finding.message
    end
    return by_code
  end

  it("costs a hold, which the next renewal reports", function()
    local hold = assert(rig.client({ allow_eviction = true }):lock("job"):try { lease = 6 })
    local written = 0
    while rig.server:call("EXISTS", "job") == 1 and written < 2000 do
      written = written + 1
      rig.server:call("SET", "cache:" .. written, ("x"):rep(50000), "EX", 3600)
    end
    local left = hold:remaining()
    assert.is_true(hold:await_lost(left - 1))
  end)

  it("is named by the health check", function()
    local client = rig.client()
    expect.contains("volatile-ttl", findings(client).eviction)
    rig.server:call("CONFIG", "SET", "maxmemory-policy", "noeviction")
    assert.is_nil(findings(client).eviction)
  end)

  it("and hides its policy is reported as unreadable", function()
    rig.server:call("ACL", "SETUSER", "default", "-config", "-info")
    assert.is_string(findings(rig.client()).unreadable)
  end)
end)
