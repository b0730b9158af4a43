-- Redis 7.2.0 to 7.2.4 turn a script's number 100000000 into "1e+8", which is no integer to any command or to Java.
local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local wait = require "spec.support.wait"

local N = 100000000

describe("a large round number stays a whole number", function()
  local rig = fixture()
  local client

  local function expect_stored(count, key)
    assert.equal(("%d"):format(count), rig.server:call("GET", key))
  end

  before_each(function()
    client = rig.client()
  end)

  it("in a semaphore", function()
    local seats = client:semaphore "seats"
    assert.is_true(seats:init(N))
    assert.equal(3 * N, seats:add(2 * N))
    assert.is_true(seats:try(N))
    expect_stored(2 * N, "seats")
    assert.is_true(seats:release(N))
    assert.equal(2 * N, seats:add(-N))
    expect_stored(2 * N, "seats")
    assert.equal(2 * N, seats:drain())
    expect_stored(0, "seats")
  end)

  it("in an expirable semaphore", function()
    local permits = client:expirable_semaphore "permits"
    assert.is_true(permits:init(N))
    assert.is_true(permits:resize(2 * N))
    expect_stored(2 * N, "permits")
    local hold = assert(permits:try())
    assert.is_true(permits:resize(N))
    assert.is_true(hold:release())
    expect_stored(N, "permits")
    assert.same({ N, N }, { permits:capacity(), permits:available() })
  end)

  it("in the message that tells Java how many permits are free", function()
    local listener = assert(rig.server:connect())
    listener:call("SUBSCRIBE", "redisson_sc:{seats}", "redisson_sc:{permits}")
    assert(listener:receive())
    assert.is_true(client:semaphore("seats"):init(N))
    assert.equal("100000000", listener:receive()[3])
    local permits = client:expirable_semaphore "permits"
    assert.is_true(permits:init(N))
    assert.equal("100000000", listener:receive()[3])
    assert.is_true(assert(permits:try()):release())
    assert.equal("100000000", listener:receive()[3])
  end)

  it("in a latch", function()
    local latch = client:latch "latch"
    assert.is_true(latch:init(N + 1))
    assert.equal(N, latch:count_down())
    expect_stored(N, "latch")
    assert.equal(N - 1, latch:count_down())
  end)

  it("in a stock", function()
    local stock = client:stock("sku", { per_buyer = 2 * N })
    assert.is_true(stock:init(N))
    assert.equal(5 * N, stock:add(4 * N))
    assert.equal(4 * N, stock:add(-N))
    assert.equal(N, assert(stock:buy { order = 1, buyer = N, count = N }).count)
    assert(stock:reserve { order = 2, buyer = N, count = N })
    expect.failure("over_limit", stock:buy { order = 3, buyer = N })
    assert.equal(N, assert(stock:confirm(2)).count)
    assert(stock:cancel(1))
    assert(client:stock("sku", { reservation = 0.001 }):reserve { order = 4, buyer = 1, count = N })
    wait.sleep(0.01)
    local counts = assert(stock:counts())
    assert.same({ 3 * N, 0, N }, { counts.available, counts.reserved, counts.sold })
  end)

  it("as a fencing token, also when the lock is handed off", function()
    local AHEAD_OF_CLOCK = 100000000000000
    rig.server:call("SET", "redisson_lock_token:{job}", "99999999999999")
    local hold = assert(client:lock("job", { fenced = true }):try())
    assert.equal(AHEAD_OF_CLOCK, hold:token())
    rig.server:call("SET", "redisson_lock_token:{job}", "199999999999999")
    local waiter = rig.parked(rig.peer, function(url)
      return assert(assert(redlatch.new(url)):lock("job", { fenced = true }):acquire(20)):token()
    end)
    assert.is_true(hold:release())
    assert.equal(2 * AHEAD_OF_CLOCK, waiter:join())
  end)

  it("as an argument of a guarded command", function()
    local hold = assert(client:lock("job"):try())
    assert.equal(N, hold:call("INCRBY", "count", N))
    assert.equal(2 * N, hold:script "return redis.call('INCRBY', KEYS[1], ARGV[1])"({ "count" }, { N }))
  end)
end)
