local cluster = require "spec.support.cluster"
local expect = require "spec.support.expect"
local fixture = require "spec.redis.fixture"
local process = require "spec.support.process"
local redis = require "spec.support.redis"
local replication = require "spec.support.replication"
local sentinel = require "spec.support.sentinel"

local own = fixture.own

local DURABLE = "appendonly yes\nappendfsync always\n"

local function start(config)
  return own(redis.start({}, { config = DURABLE .. (config or "") }))
end

-- The findings' messages by code, and the findings themselves.
local function check(options)
  local messages, findings = {}, assert(fixture.connect(options):check())
  for _, finding in ipairs(findings) do
    messages[finding.code] = finding.message
  end
  return messages, findings
end

local function only_finding(code, options)
  local _, findings = check(options)
  assert.equal(1, #findings, require("spec.support.serialize")(findings))
  assert.equal(code, findings[1].code)
  return findings[1]
end

describe("client:check", function()
  fixture.clean_up_after_each()

  it("finds nothing on a durable server that evicts nothing, and leaves nothing behind", function()
    local server = start()
    assert.same({}, (check(server.url)))
    assert.same({}, server:keys())
  end)

  it("warns of a policy that evicts, and names the server", function()
    for _, policy in ipairs { "volatile-ttl", "allkeys-lru" } do
      local server = start("maxmemory 100mb\nmaxmemory-policy " .. policy)
      local finding = only_finding("eviction", server.url)
      expect.contains(policy, finding.message)
      assert.equal(server.address, finding.server)
    end
  end)

  it("warns of a server that forgets its locks in a restart", function()
    expect.contains("append", only_finding("persistence", own(redis.start()).url).message)
  end)

  it("warns of a server that does not sync while it saves", function()
    expect.contains("on-rewrite", only_finding("persistence", start("no-appendfsync-on-rewrite yes").url).message)
  end)

  it("warns of a replica that the client does not wait for", function()
    local primary = start()
    own(replication.start_replica(primary))
    replication.await(primary, 1)
    assert.same({}, (check(primary.url)))
    assert.same({}, (check { url = primary.url, replicas = 1 }))
    only_finding("replicas", { url = primary.url, replicas = 0 })
    only_finding("confirm", { url = primary.url, confirm = "grants" })
  end)

  it("says of a replica only that it is one, and names its primary", function()
    local primary = start()
    local replica = own(replication.start_replica(primary))
    expect.contains("replica of " .. primary.address, only_finding("role", replica.url).message)
    replica:call("ACL", "SETUSER", "default", "-info")
    expect.contains("replica of " .. primary.address, only_finding("role", replica.url).message)
  end)

  it("warns of asking for more replicas than there are", function()
    only_finding("replicas", { url = start().url, replicas = 1, confirm = "all" })
  end)

  it("warns that waiters will poll where the user has no channels", function()
    local server = start "user app on >secret ~* resetchannels +@all"
    assert.is_string(check({ url = server.url, username = "app", password = "secret" }).pubsub)
  end)

  it("warns of a command that the user needs and lacks", function()
    local server = start "user app on >secret ~* allchannels +@all -pttl"
    assert.is_string(check({ url = server.url, username = "app", password = "secret" }).acl)
  end)

  it("still sees eviction where CONFIG is hidden", function()
    assert.is_string(
      check(start('maxmemory 100mb\nmaxmemory-policy allkeys-lru\nrename-command CONFIG ""').url).eviction
    )
  end)

  it("says that it could not look where INFO is hidden too", function()
    local messages = check(start('rename-command CONFIG ""\nrename-command INFO ""').url)
    assert.is_string(messages.unreadable)
    assert.is_nil(messages.eviction)
  end)

  it("fails, rather than finding nothing, when the server is down", function()
    local client = fixture.connect { url = "redis://127.0.0.1:" .. process.free_port(), io_timeout = 0.3 }
    expect.failure("unavailable", client:check())
  end)

  it("looks at the primary that the sentinels name", function()
    local group = own(sentinel.start())
    assert.equal(
      group:primary().address,
      only_finding("persistence", group:options { replicas = 1, confirm = "all" }).server
    )
  end)

  it("looks at every primary of a cluster", function()
    local nodes = own(cluster.start { config = DURABLE })
    for _, node in ipairs(nodes.nodes) do
      node:call("CONFIG", "SET", "maxmemory", "100mb")
      node:call("CONFIG", "SET", "maxmemory-policy", "volatile-lru")
      assert.equal(node.address, only_finding("eviction", nodes:options()).server)
      node:call("CONFIG", "SET", "maxmemory-policy", "noeviction")
    end
  end)

  for _, rule in ipairs { "resetchannels", "-subscribe" } do
    it("names the primary on which " .. rule .. " keeps takeover from working", function()
      local nodes = own(cluster.start { config = DURABLE })
      local options = nodes:options()
      options.takeover = 0.3
      assert.same({}, (check(options)))
      for _, node in ipairs(nodes.nodes) do
        node:call("ACL", "SETUSER", "default", rule)
        local named = {}
        for _, finding in ipairs(select(2, check(options))) do
          named[#named + 1] = finding.code == "takeover" and finding.server or nil
        end
        assert.same({ node.address }, named)
        node:call("ACL", "SETUSER", "default", "allchannels", "+@all")
      end
    end)
  end
end)
