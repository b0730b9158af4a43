local cluster = require "spec.support.cluster"
local expect = require "spec.support.expect"
local fixture = require "spec.redis.fixture"
local primitives = require "spec.support.primitives"
local redis = require "spec.support.redis"
local wait = require "spec.support.wait"

local connect = fixture.connect

describe("a server that may evict", function()
  local server
  fixture.clean_up_after_each()

  local function set(policy, limit)
    server:call("CONFIG", "SET", "maxmemory-policy", policy)
    server:call("CONFIG", "SET", "maxmemory", limit or "100mb")
  end

  lazy_setup(function()
    server = redis.start({}, { config = "user blind on >secret ~* &* +@all -info" })
  end)

  lazy_teardown(function()
    server:stop()
  end)

  before_each(function()
    server:call "FLUSHALL"
    set "noeviction"
  end)

  local TAKES_NOTHING_TO_KEEP = { latch = true, ["rate limiter"] = true }
  local KEPT_FOR_GOOD = { semaphore = true, ["expirable semaphore"] = true, stock = true, cart = true }

  for _, primitive in ipairs(primitives.all) do
    for _, policy in ipairs { "volatile-lru", "allkeys-lfu" } do
      local safe = TAKES_NOTHING_TO_KEEP[primitive.name] or policy == "volatile-lru" and KEPT_FOR_GOOD[primitive.name]
      it(("%s a %s under %s"):format(safe and "serves" or "refuses", primitive.name, policy), function()
        assert(primitive.occupy(connect(server.url), "job")())
        set(policy)
        if not safe then
          local changes = server:info "rdb_changes_since_last_save"
          local message = expect.failure("config", primitive.enter(connect(server.url), "job", 5))
          expect.contains(policy, message)
          expect.contains("noeviction", message)
          expect.contains("allow_eviction = true", message)
          assert.equal(changes, server:info "rdb_changes_since_last_save")
        end
        assert(primitive.enter(connect { url = server.url, allow_eviction = not safe }, "job", 5))
      end)
    end
  end

  it("is no threat without maxmemory, and is trusted if it hides its policy", function()
    set("allkeys-lru", 0)
    assert(connect(server.url):lock("unlimited"):try())
    set "allkeys-lru"
    assert(connect({ url = server.url, username = "blind", password = "secret" }):lock("hidden"):try())
  end)

  it("is noticed by a running client, which still reads, renews and gives back, and sees a cure at once", function()
    local client = connect(server.url)
    local hold, seats = assert(client:lock("held"):try()), client:semaphore "seats"
    assert(seats:init(1) and seats:try())
    set "allkeys-lru"
    wait.for_(function()
      local granted, _, code = client:lock("job"):try()
      return code == "config" or not granted:release()
    end, 10, "a refusal")
    assert(client:lock("held"):is_locked() and client:call("SET", "key", 1) and client:check())
    assert(hold:extend(10) and hold:call("INCR", "key") and hold:release() and seats:release())
    set "noeviction"
    assert(client:lock("job"):try())
  end)
end)

describe("a node of a cluster that may evict", function()
  fixture.clean_up_after_each()

  it("is refused though a request reaches it only by a redirection", function()
    local nodes = fixture.own(cluster.start { primaries = 2 })
    local client = connect(nodes:options())
    assert(assert(client:lock("job"):try()):release())
    local target = nodes:migrate "job"
    target:call("CONFIG", "SET", "maxmemory-policy", "volatile-lru")
    target:call("CONFIG", "SET", "maxmemory", "100mb")
    expect.contains(target.address, expect.failure("config", client:lock("job"):try()))
  end)
end)
