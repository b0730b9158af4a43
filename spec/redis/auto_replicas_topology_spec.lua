local cluster = require "spec.support.cluster"
local expect = require "spec.support.expect"
local fixture = require "spec.redis.fixture"
local relay = require "spec.support.relay"
local replication = require "spec.support.replication"
local sentinel = require "spec.support.sentinel"
local wait = require "spec.support.wait"

local own, connect = fixture.own, fixture.connect

describe("a client of sentinels whose primary misses its replica", function()
  local group
  fixture.clean_up_after_each()

  lazy_setup(function()
    group = sentinel.start { sentinels = 3 }
    group:await_ready()
    group.servers[2]:stop()
  end)

  lazy_teardown(function()
    group:stop()
  end)

  local function through(...)
    return connect { sentinel = { master = "locks", ... }, io_timeout = 2 }
  end

  it("goes on by the word of a majority, though the server knows of no replica", function()
    local client = connect(group:options())
    assert(client:lock("all"):try())
    assert.equal(1, client:stats().missing_replicas)
    expect.contains("0 of 1 replicas", require "spec.support.serialize"(assert(client:check())))
  end)

  it("finds that majority from the address of one sentinel", function()
    assert(through(group.sentinels[1].address):lock("one"):try())
  end)

  it("gives unreplicated on the word of a minority, by however many addresses that is known", function()
    local alias = own(relay.start(group.sentinels[1].port))
    group.sentinels[2]:signal "STOP"
    group.sentinels[3]:signal "STOP"
    finally(function()
      group.sentinels[3]:signal "CONT"
    end)
    local lock = through(group.sentinels[1].address, alias.address):lock "minority"
    expect.contains("majority of the sentinels", expect.failure("unreplicated", lock:try()))
    group.sentinels[2]:signal "CONT"
    assert(lock:acquire(10))
  end)
end)

describe("SENTINEL FAILOVER, of which only its leader knows at first,", function()
  fixture.clean_up_after_each()

  for _, leader_is in ipairs { "the last to answer", "not among the client's addresses" } do
    it("has no write confirmed by the old primary, where that is " .. leader_is, function()
      local group = own(sentinel.start { sentinels = 3 })
      group:await_ready()
      local options, leader = group:options { io_timeout = 2 }, group.sentinels[1]
      local link = own(relay.start(leader.port))
      link:delay(0.05)
      table.remove(options.sentinel, 1)
      options.sentinel[3] = leader_is == "the last to answer" and link.address or nil
      local hold, replica = assert(connect(options):lock("job"):try()), group.servers[2]
      -- Without INFO the leader never sees the promotion, so it tells nobody.
      leader:call("SENTINEL", "SET", "locks", "failover-timeout", 60000)
      replica:call("ACL", "SETUSER", "default", "-info")
      leader:call("SENTINEL", "failover", "locks")
      wait.for_(function()
        return replication.role_of(replica) == "master"
      end, 20, "the promotion")
      expect.failure("unreplicated", hold:call("INCR", "count"))
    end)
  end
end)

describe("a client of a cluster", function()
  local nodes
  fixture.clean_up_after_each()

  lazy_setup(function()
    nodes = cluster.start { primaries = 2, replicas = 1, node_timeout = 60 }
  end)

  lazy_teardown(function()
    nodes:stop()
  end)

  it("has a guarded write confirmed while its slot migrates", function()
    local client = connect(nodes:options())
    local hold = assert(client:lock("{moving}"):try())
    assert(hold:call("SET", "{moving}:count", 1))
    local migration = nodes:begin_migration "{moving}"
    assert.equal(2, hold:call("INCR", "{moving}:count"))
    assert.equal("2", migration.source:call("GET", "{moving}:count"))
    migration:finish()
    assert.equal(0, client:stats().degraded)
  end)

  it("goes on without a replica only while another primary answers for its own", function()
    local primary, other = nodes.nodes[1], nodes.nodes[2]
    local client, name = connect(nodes:options { io_timeout = 2 }), nodes:name_on(primary, "job")
    local lock = client:lock(name)
    assert(assert(lock:try()):release())
    replication.cut(primary)
    other:signal "STOP"
    finally(function()
      other:signal "CONT"
    end)
    expect.contains("no other primary", expect.failure("unreplicated", lock:try()))
    other:signal "CONT"
    wait.for_(function()
      return lock:try()
    end, 20, "a grant")
    assert.equal(1, client:stats().missing_replicas)
  end)
end)
