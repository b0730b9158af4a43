local fixture = require "spec.redis.fixture"
local peer = require "spec.support.peer"
local process = require "spec.support.process"
local redis = require "spec.support.redis"
local replication = require "spec.support.replication"
local wait = require "spec.support.wait"

local own = fixture.own

-- A server at 127.0.0.2 on the port of `first`. The spec reaches it at 127.0.0.1 only through redlatch.
local function start_beside(first, arguments, config)
  local second = own(redis.start(arguments, { port = first.port, config = "bind 127.0.0.2\n" .. (config or "") }))
  local client = fixture.connect("127.0.0.2:" .. first.port)
  wait.for_(function()
    return select(3, client:call "PING") ~= "unavailable"
  end, 20, "the second server")
  return second, client
end

-- A process whose client finds endpoint.test at `addresses`. Returns a function that asks it for one setting of the
-- server that it reaches, by default after taking a lock there, and a function that changes the addresses.
local function start_user(options, addresses)
  local file = process.write_file(process.temp_dir() .. "/addresses", addresses)
  local env = { ENDPOINT_FILE = file, LD_PRELOAD = os.getenv "REDLATCH_BUILD" .. "/moving_name.so" }
  env.ASAN_OPTIONS = (os.getenv "ASAN_OPTIONS" or "") .. ":verify_asan_link_order=0"
  local user = own(peer.start_with({ env = env }, function(its_options)
    local client = assert(redlatch.new(its_options))
    for setting, only_reading in hear do
      if not only_reading then
        assert(assert(client:lock("job"):acquire(10)):release())
      end
      -- A change of primary can cut the read short.
      local reply, message = client:call("CONFIG", "GET", setting)
      say(reply and reply[2] or message)
    end
  end, options))
  return function(...)
    user:tell(...)
    return user:hear()
  end, function(changed)
    process.write_file(file, changed)
  end
end

describe("a host name", function()
  fixture.clean_up_after_each()

  it("is looked up again when a replica stops confirming, and followed from a primary that is still up", function()
    local first = own(redis.start({}, { config = replication.CONFIG }))
    local second = start_beside(first, {}, "replicaof 127.0.0.1 " .. first.port)
    replication.await(first, 1)
    local reached, move = start_user("endpoint.test:" .. first.port, "127.0.0.1")
    assert.equal("127.0.0.1", reached "bind")
    replication.await(first, 1)
    move "127.0.0.2"
    assert(fixture.connect("127.0.0.2:" .. second.port):call("REPLICAOF", "NO", "ONE"))
    assert.equal("127.0.0.2", reached "bind")
  end)

  it("is looked up again after READONLY and after a reset", function()
    local first = own(redis.start())
    local second = start_beside(first)
    local reached, move = start_user("endpoint.test:" .. first.port, "127.0.0.1")
    assert.equal("127.0.0.1", reached "bind")
    move "127.0.0.2"
    first:call("REPLICAOF", "127.0.0.2", first.port)
    assert.equal("127.0.0.2", reached "bind")
    move "127.0.0.1"
    first:call("REPLICAOF", "NO", "ONE")
    second:stop()
    assert.equal("127.0.0.1", reached "bind")
  end)

  it("leads to the primary among its addresses, even for reading, and again after the roles are swapped", function()
    local first = own(redis.start())
    local _, second = start_beside(first)
    first:call("REPLICAOF", "127.0.0.2", first.port)
    local reached = start_user("endpoint.test:" .. first.port, "127.0.0.1 127.0.0.2")
    assert.equal("127.0.0.2", reached("bind", true))
    first:call("REPLICAOF", "NO", "ONE")
    assert(second:call("REPLICAOF", "127.0.0.1", first.port))
    assert.equal("127.0.0.1", reached "bind")
  end)

  it("leads to the primary where HELLO cannot tell the roles", function()
    local first = own(redis.start({}, { config = 'rename-command HELLO ""' }))
    start_beside(first, {}, 'rename-command HELLO ""')
    first:call("REPLICAOF", "127.0.0.2", first.port)
    assert.equal("127.0.0.2", start_user("endpoint.test:" .. first.port, "127.0.0.1 127.0.0.2") "bind")
  end)

  it("still serves reads when all its addresses are replicas", function()
    local upstream = { "--replicaof", "127.0.0.1", own(redis.start()).port }
    local first = own(redis.start(upstream))
    start_beside(first, upstream)
    local reached = start_user("endpoint.test:" .. first.port, "127.0.0.1 127.0.0.2")
    assert.equal(tostring(first.port), reached("port", true))
  end)

  it("stands for all the sentinels behind it, so one that missed a failover is outvoted", function()
    local old, new = own(redis.start()), own(redis.start())
    local config = "sentinel monitor locks 127.0.0.1 %d 2\nsentinel config-epoch locks %d"
    local stale = own(redis.start({ "--sentinel" }, { config = config:format(old.port, 1) }))
    start_beside(stale, { "--sentinel" }, config:format(new.port, 2))
    local options = { sentinel = { master = "locks", "endpoint.test:" .. stale.port } }
    local reached = start_user(options, "127.0.0.1 127.0.0.2")
    wait.for_(function()
      return reached("port", true) == tostring(new.port)
    end, 20, "the newer configuration")
    wait.for_(function()
      return stale:call("CLIENT", "LIST"):find " sub=2 "
    end, 20, "the other sentinel to be listened to as well")
  end)
end)
