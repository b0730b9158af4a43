local cluster = require "spec.support.cluster"
local expect = require "spec.support.expect"
local fixture = require "spec.redis.fixture"
local primitives = require "spec.support.primitives"
local process = require "spec.support.process"
local redis = require "spec.support.redis"
local sentinel = require "spec.support.sentinel"
local serialize = require "spec.support.serialize"

local unpack = table.unpack or unpack
local own = fixture.own

local MANUAL = assert(process.read_file "docs/deployment.md")
local USER = assert(MANUAL:match "```text\n(ACL SETUSER app .-)```")

-- The rights that the manual's table adds for one purpose.
local function rights_for(purpose)
  local _, row_start = MANUAL:find("\n| " .. purpose .. " | `+", 1, true)
  return " " .. MANUAL:match("[^`]*", assert(row_start, purpose)):gsub("\\", "")
end

local STOCK_RULES = rights_for "A stock's rules and feed"

local function set_user(server, rules)
  local words = {}
  for word in rules:gmatch "%S+" do
    words[#words + 1] = word
  end
  server:call(unpack(words))
end

local function as_app(options)
  options.username, options.password, options.prefix = "app", "change-me", "app:"
  return options
end

local function expect_nothing_denied(server)
  assert.equal("{}", serialize(server:call("ACL", "LOG")))
end

local function exercise_all(options)
  for _, primitive in ipairs(primitives.all) do
    primitives.exercise(primitive, as_app(options), primitives.fresh_name())
  end
end

describe("the user in the deployment manual", function()
  fixture.clean_up_after_each()

  it("runs every primitive, under any name, with nothing denied", function()
    local server = own(redis.start())
    set_user(server, USER)
    exercise_all { url = server.url }
    for _, primitive in ipairs(primitives.all) do
      for _, name in ipairs { "{tagged}", "stray{" } do
        primitive.methods(fixture.connect(as_app { url = server.url }), primitives.fresh_name(name))
      end
    end
    primitives.exercise(primitives.lock, as_app { url = server.url }, "stray{")
    expect_nothing_denied(server)
  end)

  it("has every command that a script can run, and no other but those that the client sends", function()
    local needed = { eval = true, evalsha = true, ping = true, subscribe = true, unsubscribe = true }
    needed.wait, needed.info, needed.role = true, true, true
    local _, paths = process.run { "find", "csrc", "-name", "*.lua" }
    for path in paths:gmatch "[^\n]+" do
      for first_argument in process.read_file(path):gmatch "redis%.p?call%(([^,)]*)" do
        for command in first_argument:gmatch '"(%u+)"' do
          needed[command:lower()] = true
        end
      end
    end
    local granted = { spublish = rights_for("Cluster, from Redis 7"):find "+spublish" and true }
    for command in (USER .. STOCK_RULES):gmatch "%+(%l+)" do
      granted[command] = true
    end
    assert.same(needed, granted)
  end)

  it("converts a stock, waits for its feed and trims it with the rights listed for that", function()
    local server = own(redis.start())
    set_user(server, USER .. STOCK_RULES)
    local stock = fixture.connect(as_app { url = server.url }):stock "sku"
    assert(stock:init(1) and stock:reserve { order = 1 } and stock:configure { feed = true } and stock:extend(1, 0.1))
    local cursor = assert(stock:events())[1].cursor
    assert.equal("expired", assert(stock:events { after = cursor, wait = 20 })[1].order.state)
    assert(stock:trim(cursor) and stock:delete())
    expect_nothing_denied(server)
  end)

  it("cannot touch a name outside its prefix", function()
    local server = own(redis.start())
    set_user(server, USER)
    local options = as_app { url = server.url }
    options.prefix = "other:"
    fixture.refusal("auth", options)
  end)

  it("passes client:check with the rights listed for it", function()
    local server = own(redis.start { "--appendonly", "yes", "--appendfsync", "always" })
    set_user(server, USER .. rights_for "`client:check()`")
    assert.same({}, fixture.connect(as_app { url = server.url }):check())
  end)

  it("works under Sentinel, in another database, with replicas", function()
    local group = own(sentinel.start())
    set_user(group:primary(), USER .. rights_for "`db`" .. rights_for "`label`, as the connections' name")
    primitives.exercise(primitives.lock, as_app(group:options { db = 1, label = "app" }), "job")
    expect_nothing_denied(group:primary())
  end)

  it("runs every primitive on a cluster", function()
    local nodes = own(cluster.start())
    for _, node in ipairs(nodes.nodes) do
      local sharded = node:try("PUBSUB", "SHARDCHANNELS") and rights_for "Cluster, from Redis 7" or ""
      set_user(node, USER .. rights_for "Cluster" .. sharded)
    end
    exercise_all(nodes:options())
    for _, node in ipairs(nodes.nodes) do
      expect_nothing_denied(node)
    end
  end)
end)

describe("a user with one key pattern, no channels and no dangerous commands", function()
  local server
  fixture.clean_up_after_each()

  lazy_setup(function()
    server = redis.start()
    set_user(server, "ACL SETUSER app on >change-me ~app:* resetchannels +@all -@dangerous")
  end)

  lazy_teardown(function()
    server:stop()
  end)

  -- These have keys of Redisson's that do not start with the name.
  local DENIED = {
    ["fenced lock"] = 1,
    ["fair lock"] = 1,
    ["read lock"] = 1,
    ["multi lock"] = 1,
    ["expirable semaphore"] = 1,
    ["rate limiter"] = 1,
  }

  for _, primitive in ipairs(primitives.all) do
    if DENIED[primitive.name] then
      it(("is refused a %s before anything is held"):format(primitive.name), function()
        local client = fixture.connect(as_app { url = server.url })
        server:call "FLUSHALL"
        expect.failure("auth", primitive.enter(client, "job", 10))
        client:close()
        assert.same({}, server:keys())
      end)
    elseif primitive.name ~= "write lock" then
      it(("runs a %s by polling, and its releases succeed"):format(primitive.name), function()
        primitives.exercise(primitive, as_app { url = server.url }, primitives.fresh_name())
      end)
    end
  end
end)
