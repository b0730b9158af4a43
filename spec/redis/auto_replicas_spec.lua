local expect = require "spec.support.expect"
local fixture = require "spec.redis.fixture"
local redis = require "spec.support.redis"
local relay = require "spec.support.relay"
local replication = require "spec.support.replication"
local wait = require "spec.support.wait"

local own, connect = fixture.own, fixture.connect

-- A primary, and a replica behind a relay.
local function start_pair(config)
  local primary = own(redis.start({}, { config = config }))
  local link = own(relay.start(primary.port))
  local replica = own(replication.start_replica(primary, link.port))
  replication.await(primary, 1)
  return primary, replica, link
end

local function calls_of(server, command)
  return tonumber((server:info("cmdstat_" .. command) or "calls=0"):match "calls=(%d+)")
end

describe("a client with no options", function()
  fixture.clean_up_after_each()

  it("sends no WAIT and opens no second connection to a server without replicas", function()
    local server = own(redis.start())
    local hold = assert(connect(server.url):lock("job"):try())
    assert(hold:call("INCR", "count") and hold:extend(5) and hold:release())
    assert.equal(0, calls_of(server, "wait"))
    assert.equal(2, server:info "connected_clients")
  end)

  it("returns a grant, a guarded write, an extension and an order only once the replica has it", function()
    local primary, replica, link = start_pair()
    local client = connect { url = primary.url, io_timeout = 20 }
    local stock = client:stock "sku"
    assert(stock:init(5))
    link:delay { reply = 0.1 }
    local hold = assert(client:lock("job"):try())
    assert.equal(1, replica:call("EXISTS", "job"))
    assert(hold:call("SET", "written", 1))
    assert.equal(1, replica:call("EXISTS", "written"))
    assert(hold:extend(600))
    assert.is_true(replica:call("TTL", "job") > 500)
    assert(stock:buy { order = 1 })
    assert.equal("1", replica:call("HGET", "sku", "sold"))
    assert.equal(0, client:stats().degraded)
  end)

  for _, hidden in ipairs { "nothing", "info" } do
    it("waits for a replica that is attached later, where the user lacks " .. hidden, function()
      local primary =
        own(redis.start({}, { config = "user app on >secret ~* &* +@all" .. (hidden == "info" and " -info" or "") }))
      local client = connect { url = primary.url, username = "app", password = "secret", io_timeout = 20 }
      assert(client:lock("before"):try())
      local link = own(relay.start(primary.port))
      local replica = own(replication.start_replica(primary, link.port))
      replication.await(primary, 1)
      link:delay { reply = 0.1 }
      wait.sleep(1) -- what the client knows may be this old
      assert(client:lock("after"):try())
      assert.equal(1, replica:call("EXISTS", "after"))
    end)
  end

  for fate, strike in pairs {
    ["is killed"] = function(replica)
      replica:stop()
    end,
    ["goes silent"] = function(_, link)
      link:partition()
    end,
  } do
    it("goes on, and says so, when the replica " .. fate, function()
      local primary, replica, link = start_pair()
      local client = connect { url = primary.url, lease = 4, io_timeout = 2 }
      local hold = assert(client:lock("held"):try())
      strike(replica, link)
      assert(client:lock("first"):try() and hold:call("INCR", "count"))
      assert.equal(1, client:stats().missing_replicas)
      local renewals = client:stats().renewals
      wait.for_(function()
        assert(assert(client:lock("again"):try()):release())
        return client:stats().renewals >= renewals + 4
      end, 20, "renewals")
      assert.is_true(hold:valid())
      assert.is_true(client:stats().degraded > 20)
      assert.same({}, client:stats().errors)

      link:heal()
      replica:restart { "--replicaof", "127.0.0.1", link.port }
      wait.for_(function()
        assert(assert(client:lock("again"):try()):release())
        return client:stats().missing_replicas == 0
      end, 20, "the replica to count again")
    end)
  end

  it("gives unreplicated while the replica is missing and no new connection can be made", function()
    local primary, replica = start_pair()
    local endpoint = own(relay.start(primary.port))
    local client = connect { url = endpoint.url, io_timeout = 1 }
    assert(assert(client:lock("job"):try()):release())
    endpoint:refuse()
    replica:stop()
    expect.contains("still the primary", expect.failure("unreplicated", client:lock("job"):try()))
    endpoint:heal()
    assert(client:lock("job"):acquire(10))
  end)

  it("follows its address to a promoted replica, though the old primary still takes writes", function()
    local primary, replica = start_pair()
    local endpoint = own(relay.start(primary.port))
    local client = connect { url = endpoint.url, io_timeout = 2 }
    local hold, stock = assert(client:lock("held"):try()), client:stock "sku"
    assert(stock:init(5))
    replication.await(primary, 1)
    replica:call("REPLICAOF", "NO", "ONE")
    endpoint:switch(replica.port)
    assert(stock:buy { order = 1 })
    assert.equal("1", replica:call("HGET", "sku", "sold"))
    assert(hold:call("SET", "written", 1))
    assert.equal(1, replica:call("EXISTS", "written"))
  end)

  it("says before it writes that WAIT is refused, and names both cures", function()
    for code, config in pairs {
      auth = "user app on >secret ~* &* +@all -wait",
      config = "user app on >secret ~* &* +@all\nrename-command WAIT ''",
    } do
      local primary = own(redis.start({}, { config = config }))
      own(replication.start_replica(primary))
      local options = { url = primary.url, username = "app", password = "secret" }
      local changes = primary:info "rdb_changes_since_last_save"
      local message = fixture.refusal(code, options)
      expect.contains("+wait", message)
      expect.contains("replicas = 0", message)
      assert.equal(changes, primary:info "rdb_changes_since_last_save")
      local findings = {}
      for _, finding in ipairs(assert(connect(options):check())) do
        findings[finding.code] = finding.message
      end
      expect.contains("WAIT", findings.acl)
      options.replicas = 0
      assert(connect(options):lock("job"):try())
    end
  end)

  it("takes a server that will not say to have no replicas, and check() reports that", function()
    local primary = start_pair "user app on >secret ~* &* +@all -info -role"
    local client = connect { url = primary.url, username = "app", password = "secret" }
    primary:call("CONFIG", "RESETSTAT")
    assert(client:lock("job"):try())
    assert.equal(0, calls_of(primary, "wait"))
    expect.contains("none is waited for", require "spec.support.serialize"(assert(client:check())))
  end)
end)

describe("WAIT", function()
  fixture.clean_up_after_each()

  it("is not taken for a dead link, so a hold outlasts a distant replica", function()
    local primary, _, link = start_pair()
    link:delay(0.3)
    local client = connect { url = primary.url, lease = 2, replicas = 1 }
    local hold = assert(client:lock("job"):try())
    wait.for_(function()
      assert.is_true(hold:valid())
      return client:stats().renewals >= 4
    end, 20, "renewals")
    assert.equal(0, client:stats().reconnects)
  end)

  it("holds up no heartbeat", function()
    local primary, _, link = start_pair()
    local client = connect { url = primary.url, lease = 4.5, takeover = 1, replicas = 1, io_timeout = 20 }
    local hold = assert(client:lock("job"):try())
    link:partition()
    wait.for_(function()
      return primary:info "blocked_clients" > 0
    end, 20, "a renewal's WAIT")
    wait.throughout(function()
      return hold:valid()
    end, 1.5, "the hold's validity")
  end)

  it("covers what an earlier connection wrote, though the repeat changes nothing", function()
    local primary, _, link = start_pair()
    local client = connect { url = primary.url, replicas = 1, io_timeout = 1 }
    local hold = assert(client:lock("job"):try())
    link:partition()
    expect.failure("unreplicated", hold:call("SADD", "set", "member"))
    primary:call("CLIENT", "KILL", "TYPE", "normal")
    assert(client:call "PING")
    expect.failure("unreplicated", hold:call("SADD", "set", "member"))
    link:heal()
    replication.await(primary, 1)
    assert.equal(0, hold:call("SADD", "set", "member"))
    assert.same({ "job", "set" }, primary:keys())
  end)

  it("follows a reply that came so late that its link was given up", function()
    local endpoint = own(relay.start(start_pair().port))
    local hold = assert(connect({ url = endpoint.url, io_timeout = 4.5 }):lock("job"):try())
    assert(hold:call("SET", "key", "prompt"))
    endpoint:delay { request = 1.7, match = "belated" }
    assert(hold:call("SET", "key", "belated"))
  end)

  it("that is ended by a change of role has the order placed again, on the new primary", function()
    local primary, replica, link = start_pair()
    local endpoint = own(relay.start(primary.port))
    local stock, queue = connect({ url = endpoint.url, io_timeout = 20 }):stock "sku", require("cqueues").new()
    assert(stock:init(5))
    replication.await(primary, 1)
    link:partition()
    queue:wrap(function()
      assert(stock:buy { order = 1 })
    end)
    queue:wrap(function()
      wait.yielding(function()
        return primary:info "blocked_clients" > 0
      end)
      replica:call("REPLICAOF", "NO", "ONE")
      endpoint:switch(replica.port)
      primary:call("REPLICAOF", "127.0.0.1", replica.port)
    end)
    assert(queue:loop())
    assert.equal("1", replica:call("HGET", "sku", "sold"))
  end)

  it("confirms a renewal when memory is full", function()
    local primary = start_pair()
    local client = connect(primary.url)
    local hold = assert(client:lock("job"):try())
    primary:call("CONFIG", "SET", "maxmemory", 1)
    assert(hold:extend(60))
    assert.equal(0, client:stats().degraded)
  end)
end)
