local expect = require "spec.support.expect"
local fixture = require "spec.redis.fixture"
local peer = require "spec.support.peer"
local primitives = require "spec.support.primitives"
local redis = require "spec.support.redis"
local relay = require "spec.support.relay"
local replication = require "spec.support.replication"
local wait = require "spec.support.wait"

local own = fixture.own

describe("a client that asks for a replica's confirmation", function()
  local primary, replica, link
  fixture.clean_up_after_each()

  lazy_setup(function()
    primary = redis.start()
    link = relay.start(primary.port)
    replica = replication.start_replica(primary, link.port)
  end)

  local function connect(options)
    options = options or {}
    options.url, options.replicas, options.io_timeout = primary.url, options.replicas or 1, options.io_timeout or 0.5
    return fixture.connect(options)
  end

  local function await_blocked_in_wait()
    wait.for_(function()
      return primary:info "blocked_clients" > 0
    end, 20, "a WAIT")
  end

  lazy_teardown(function()
    for _, server in ipairs { replica, link, primary } do
      server:stop()
    end
  end)

  before_each(function()
    link:heal()
    primary:call "FLUSHALL"
    replication.await(primary, 1)
  end)

  for _, primitive in ipairs(primitives.all) do
    if not ({ latch = true, stock = true, cart = true, ["waiting room"] = true })[primitive.name] then
      it(("undoes the grant of a %s that the replica did not confirm"):format(primitive.name), function()
        local unconfirmed = connect { replicas = 0, io_timeout = 3 }
        assert(primitive.occupy(unconfirmed, "job")())
        link:partition()
        expect.failure("unreplicated", primitive.enter(connect(), "job", 0))
        local sole_user = primitive.name == "read lock" and primitives["write lock"] or primitive
        assert(sole_user.enter(unconfirmed, "job", 5))
      end)
    end
  end

  it("keeps an unconfirmed order, and asks the replica again when it is repeated", function()
    local stock = connect():stock "sku"
    assert(stock:init(5))
    link:partition()
    expect.failure("unreplicated", stock:buy { order = 1 })
    expect.failure("unreplicated", connect():stock("sku"):buy { order = 1 })
    link:heal()
    assert.equal("sold", assert(connect({ io_timeout = 5 }):stock("sku"):buy { order = 1 }).state)
    assert.same({ available = 4, reserved = 0, sold = 1 }, stock:counts())
  end)

  it("gives a feed's reader no event that the replica lacks", function()
    local unconfirmed = connect({ replicas = 0, io_timeout = 3 }):stock "sku"
    assert(unconfirmed:init(5, { feed = true }))
    link:partition()
    assert(unconfirmed:buy { order = 1 })
    expect.failure("unreplicated", connect():stock("sku"):events())
    link:heal()
    assert.equal(1, #assert(connect({ io_timeout = 5 }):stock("sku"):events()))
  end)

  it("never settles for fewer replicas than it was told", function()
    local message = expect.failure("unreplicated", connect({ replicas = 2 }):lock("job"):try())
    assert.matches("1.*2", (message:gsub(primary.address, "")))
  end)

  it("does not accept a handed-over lock without confirmation", function()
    local lock = connect({ replicas = 0 }):lock "job"
    local hold = assert(lock:try())
    local waiter = own(peer.start(function(url)
      local client = assert(redlatch.new { url = url, replicas = 1, io_timeout = 0.5 })
      return select(3, client:lock("job"):acquire(2))
    end, primary.url))
    wait.for_(function()
      return assert(lock:inspect()).waiters == 1
    end, 20, "the waiter to queue")
    link:partition()
    assert(hold:release())
    assert.equal("unreplicated", waiter:join())
    assert(lock:acquire(5))
  end)

  it("renews and answers other calls while a confirmation is outstanding", function()
    local client, queue, order = connect { lease = 1, io_timeout = 3 }, require("cqueues").new(), {}
    local hold = assert(client:lock("held"):try())
    link:partition()
    queue:wrap(function()
      local _, _, code = client:lock("unconfirmed"):try()
      order[#order + 1] = code
    end)
    queue:wrap(function()
      require("cqueues").sleep(0.2)
      await_blocked_in_wait()
      order[#order + 1] = client:call "PING"
      order[#order + 1] = primary:info "blocked_clients"
    end)
    assert(queue:loop())
    assert.same({ "PONG", 1, "unreplicated" }, order)
    assert.is_true(hold:valid())
  end)

  it("has its hold on the replica by the time it is granted, so a promotion keeps rivals out", function()
    link:delay(0.4)
    assert(connect({ io_timeout = 5 }):lock("job"):try())
    link:cut()
    replica:call("REPLICAOF", "NO", "ONE")
    finally(function()
      replica:call("REPLICAOF", "127.0.0.1", link.port)
    end)
    expect.failure("busy", fixture.connect(replica.url):lock("job"):try())
  end)
end)
