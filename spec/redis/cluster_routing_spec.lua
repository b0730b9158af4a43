local cluster = require "spec.support.cluster"
local expect = require "spec.support.expect"
local fixture = require "spec.redis.fixture"
local primitives = require "spec.support.primitives"
local process = require "spec.support.process"
local redlatch = require "redlatch"
local wait = require "spec.support.wait"

local connect = fixture.connect

describe("a cluster client", function()
  local nodes
  fixture.clean_up_after_each()

  lazy_setup(function()
    nodes = cluster.start()
  end)

  lazy_teardown(function()
    nodes:stop()
  end)

  it("learns the slots from any one live node, and is then never redirected", function()
    local client = connect { cluster = { "127.0.0.1:" .. process.free_port(), nodes.addresses[2] } }
    assert(client:lock("first"):try())
    for _, node in ipairs(nodes.nodes) do
      local name = nodes:name_on(node, "spread")
      node:call("CONFIG", "RESETSTAT")
      assert(client:lock(name):try())
      assert.equal(1, node:call("EXISTS", name))
      assert.equal("OK", client:call("SET", "{" .. name .. "}:value", 1))
      assert.equal("1", client:script("return redis.call('GET', KEYS[1])")({ "{" .. name .. "}:value" }, {}))
    end
    for _, node in ipairs(nodes.nodes) do
      assert.is_nil(node:info "errorstat_MOVED")
    end
  end)

  it("refuses a command for which one node's answer would pass for all", function()
    local client = connect(nodes:options())
    local hold = assert(client:lock("whole"):try())
    for _, words in ipairs {
      { "SCAN", 0 },
      { "keys", "*" },
      { "DBSIZE" },
      { "RANDOMKEY" },
      { "FLUSHALL" },
      { "PUBSUB", "NUMSUB", "news" },
      { "SCRIPT", "LOAD", "return 1" },
      { "CONFIG", "SET", "maxmemory", 0 },
      { "ACL", "SETUSER", "app" },
    } do
      for _, caller in ipairs { client, hold } do
        expect.contains("one node", expect.failure("config", caller:call((table.unpack or unpack)(words))))
      end
    end
    assert.equal(18, client:stats().errors.config)
    assert(client:call "TIME" and client:call("ACL", "WHOAMI") and client:call("CLUSTER", "SLOTS"))
    assert.is_true(hold:release())
  end)

  it("renews the locks of one slot together", function()
    local client, node, holds = connect(nodes:options { lease = 1.5 }), nodes:primary_of "batch", {}
    for i = 1, 60 do
      holds[i] = assert(client:lock("{batch}" .. i):try())
    end
    local commands = node:commands_during(function()
      wait.sleep(2)
    end)
    expect.between(1, #holds - 1, #commands)
    for _, hold in ipairs(holds) do
      assert.is_true(hold:valid())
    end
  end)

  it("takes a multi lock across nodes, all or none", function()
    local client, rival, names, members = connect(nodes:options()), connect(nodes:options()), {}, {}
    for i, node in ipairs(nodes.nodes) do
      names[i] = nodes:name_on(node, "member")
      members[i] = client:lock(names[i])
    end
    local blocker = assert(rival:lock(names[2]):try())
    expect.failure("busy", redlatch.multi_lock(members):try())
    assert(assert(rival:lock(names[1]):acquire(5)):release())
    assert(assert(rival:lock(names[3]):acquire(5)):release())
    assert(blocker:release())

    local hold = assert(redlatch.multi_lock(members):try())
    for _, name in ipairs(names) do
      expect.failure("busy", rival:lock(name):try())
    end
    expect.failure("config", hold:call("GET", names[1]))
  end)

  it("refuses a guarded command on a key of another slot, with the reason", function()
    local hold = assert(connect(nodes:options()):lock("guard"):try())
    local result, message = hold:call("SET", "elsewhere", 1)
    assert.is_nil(result)
    assert.matches("slot", message:lower())
    assert.equal(0, nodes:call("EXISTS", "elsewhere"))
    assert.equal("OK", hold:call("SET", "{guard}:value", 1))
  end)

  describe("sharing channels with Redisson", function()
    -- Redis 6.2 has no sharded pub/sub.
    local function families()
      local sharded = nodes.nodes[1]:try("PUBSUB", "SHARDCHANNELS")
      return { "", sharded and "S" or nil }
    end

    it("announces a release to subscribers of either kind", function()
      local client = connect(nodes:options())
      for _, family in ipairs(families()) do
        local listener = assert(nodes:primary_of("announced"):connect())
        listener:call(family .. "SUBSCRIBE", "redisson_lock__channel:{announced}")
        assert(assert(client:lock("announced"):try()):release())
        assert.same({ family:lower() .. "message", "redisson_lock__channel:{announced}", "0" }, listener:receive())
        listener:close()
      end
    end)

    it("listens for a release announced in either way", function()
      for _, family in ipairs(families()) do
        local name = primitives.fresh_name()
        local node, channel = nodes:primary_of(name), "redisson_lock__channel:{" .. name .. "}"
        node:call("HSET", name, "java:1", 1)
        node:call("PEXPIRE", name, 60000)
        local entered_at = primitives.start_waiter(primitives.lock, nodes:options(), name)
        wait.for_(function()
          for _, other in ipairs(nodes.nodes) do
            if other:call("PUBSUB", family == "S" and "SHARDNUMSUB" or "NUMSUB", channel)[2] > 0 then
              return true
            end
          end
        end, 20, "the subscription")
        node:call("DEL", name)
        node:call(family .. "PUBLISH", channel, 0)
        assert(entered_at())
      end
    end)
  end)

  it("says that a node given as a plain url belongs to a cluster", function()
    for _, node in ipairs(nodes.nodes) do
      assert.matches("cluster", fixture.refusal("config", { url = node.url }))
    end
  end)

  it("says that an ordinary server is no cluster", function()
    local address = fixture.own(require("spec.support.redis").start()).address
    local message = fixture.refusal("config", { cluster = { address } })
    expect.contains(address, message)
    assert.matches("cluster", message)
  end)

  it("refuses a database other than 0", function()
    expect.contains("only db 0", fixture.refusal("config", nodes:options { db = 1 }))
  end)
end)
