local dump = require "spec.released.dump"
local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local kinds = require "spec.support.kinds"
local redlatch = require "redlatch"
local stored = require "spec.released.format_1"

local HOUR = 3600

local function words_of(key)
  for _, entry in ipairs(stored) do
    if entry.key == key then
      return entry
    end
  end
  error("the dump has no key " .. key)
end

describe("what 7bf9f80 stored", function()
  local rig = fixture()
  local client

  -- Connects first, since the waiters in the dump count as alive for only three seconds more.
  local function load(age)
    client = rig.client()
    assert(client:call "PING")
    dump.load(rig.server, stored, age)
  end

  -- Stands in for a waiter of the dump. The result returns its next message that is not empty.
  local function listen(channel)
    local connection = assert(rig.server:connect())
    connection:call("SUBSCRIBE", channel)
    return function()
      local message
      repeat
        message = assert(connection:receive())[3]
      until message ~= ""
      return message
    end
  end

  for _, lock in ipairs {
    { kind = "plain", name = "plain", holders = 1, waiters = 1 },
    { kind = "plain", name = "odd{name", holders = 1, waiters = 1 },
    { kind = "fenced", name = "fenced", holders = 1, waiters = 1 },
    { kind = "fair", name = "fair", holders = 1, waiters = 2 },
    { kind = "write", name = "write", holders = 1, waiters = 0 },
    { kind = "read", name = "write", holders = 1, waiters = 0 },
    { kind = "read", name = "read", holders = 2, waiters = 0, rival = "write" },
  } do
    it(
      ("shows the %s %q as held, keeps a rival out, and lapses"):format(kinds.get(lock.kind).title, lock.name),
      function()
        load()
        local handle, rival =
          kinds.open(client, lock.kind, lock.name), kinds.open(client, lock.rival or lock.kind, lock.name)
        local seen = assert(handle:inspect())
        assert.same({ lock.holders, lock.waiters }, { #seen.holders, seen.waiters })
        expect.between(HOUR - 120, HOUR, seen.remaining)
        assert.is_true(handle:is_locked())
        expect.failure("busy", rival:try())
        assert.same(seen.holders, handle:inspect().holders)

        rig.server:call "FLUSHALL"
        load(2 * HOUR)
        assert.is_true(assert(kinds.open(client, lock.rival or lock.kind, lock.name):try()):release())
      end
    )
  end

  it("shows the members of a multi lock as held", function()
    load()
    local multi = redlatch.multi_lock { client:lock "member-1", client:fair_lock "member-2" }
    local members = assert(multi:inspect()).members
    assert.same({ 1, 1 }, { #members[1].holders, #members[2].holders })
    expect.failure("busy", multi:try())
    assert.is_true(multi:force_release())
    assert(multi:try())
  end)

  for _, lock in ipairs {
    { kind = "plain", name = "plain", queue = "plain:redlatch:queue:{17278}", token = 0 },
    { kind = "plain", name = "odd{name", queue = "redlatch:{22469}:odd{name:queue", token = 0 },
    { kind = "fenced", name = "fenced", queue = "fenced:redlatch:queue:{55882}", token = 4 },
  } do
    it(("hands the lock %q to its queued waiter, in the words that it knows"):format(lock.name), function()
      local waiter = words_of(lock.queue)[1]:match "%S+"
      local hear = listen(lock.queue .. ":" .. waiter:sub(1, 36))
      load()
      rig.server:call("DEL", "fenced:redlatch:turn:{55882}") -- or the run of hand-offs would end here
      assert.is_true(kinds.open(client, lock.kind, lock.name):force_release())
      local granted, token = hear():match "^grant (%S+) %d+ (%d+)$"
      assert.equal(waiter, granted)
      expect.between(lock.token, lock.token > 0 and math.huge or 0, tonumber(token))
      assert.same({ waiter, "1" }, rig.server:call("HGETALL", lock.name))
    end)
  end

  it("ends a long run of hand-offs with a pause", function()
    local queue = "fenced:redlatch:queue:{55882}"
    local waiter = words_of(queue)[1]:match "%S+"
    local hear = listen(queue .. ":" .. waiter:sub(1, 36))
    load()
    assert.is_true(client:lock("fenced", { fenced = true }):force_release())
    assert.equal(waiter, hear():match "^next (%S+) %d+$")
  end)

  it("goes on above the last fencing token", function()
    load(2 * HOUR)
    expect.between(4, math.huge, assert(client:lock("fenced", { fenced = true }):try()):token())
  end)

  it("keeps a fair lock for the first in its queue, and wakes it", function()
    local hear = listen("redisson_lock__channel:{fair}:" .. words_of("redisson_lock_queue:{fair}")[1])
    load()
    assert.is_true(client:fair_lock("fair"):force_release())
    expect.failure("busy", client:fair_lock("fair"):try())
    assert.equal("0", hear())
  end)

  it("holds readers back behind a waiting writer, until it counts as dead", function()
    load()
    assert.equal(1, client:rwlock("read"):writer():inspect().waiters)
    expect.failure("busy", client:rwlock("read"):reader():try())
    assert(client:rwlock("read"):reader():acquire(20))
  end)

  it("gives a semaphore's free permits", function()
    load()
    local seats = client:semaphore "semaphore"
    assert.is_false(seats:init(9))
    expect.failure("busy", seats:try(4))
    assert.is_true(seats:try(3))
    assert.is_true(seats:release(5))
    assert.equal(5, seats:available())
  end)

  it("gives expirable permits back by their id", function()
    load()
    local permits = client:expirable_semaphore "permits"
    assert.same({ 5, 3 }, { permits:capacity(), permits:available() })
    local id = words_of("{permits}:timeout")[1]:gsub(".", function(byte)
      return ("%02x"):format(byte:byte())
    end)
    assert.is_true(permits:release(id))
    assert.same({ 5, 4 }, { permits:capacity(), permits:available() })
  end)

  it("gives expirable permits back when they lapse", function()
    load(2 * HOUR)
    assert(client:expirable_semaphore("permits"):try(5))
  end)

  it("goes on counting a latch down, and finds an open one open", function()
    load()
    local latch = client:latch "latch"
    assert.is_false(latch:init(9))
    assert.equal(1, latch:count_down())
    expect.failure("timeout", latch:await(0))
    assert.equal(0, latch:count_down())
    assert.is_true(latch:await(0))
    assert.is_true(client:latch("opened"):await(0))
  end)

  describe("for a stock", function()
    local function summary(stock)
      local counts, orders = assert(stock:counts()), {}
      for order in stock:orders() do
        orders[order.id] = { order.state, order.count, order.buyer }
      end
      return { counts.available, counts.reserved, counts.sold }, orders
    end

    it("gives its counts and every order", function()
      load()
      local counts, orders = summary(client:stock "stock")
      assert.same({ 14, 3, 3 }, counts)
      assert.same({
        sold = { "sold", 2, "buyer 1" },
        reserved = { "reserved", 3, "buyer 2" },
        cancelled = { "cancelled", 1, "buyer 3" },
        expired = { "expired", 1, "buyer 4" },
        ["\0\255 no buyer"] = { "sold", 1 },
      }, orders)
    end)

    it("knows its orders and buyers again, and settles them", function()
      load()
      local stock = client:stock("stock", { per_buyer = 3 })
      assert.equal("sold", assert(stock:buy { order = "sold", buyer = "buyer 1", count = 2 }).state)
      expect.failure("conflict", stock:buy { order = "sold", buyer = "buyer 1" })
      expect.failure("over_limit", stock:buy { order = "more", buyer = "buyer 1", count = 2 })
      expect.failure("cancelled", stock:confirm "cancelled")
      expect.failure("expired", stock:confirm "expired")
      assert.equal("sold", assert(stock:confirm "reserved").state)
      assert.equal("cancelled", assert(stock:cancel "sold").state)
      assert(stock:buy { order = "more", buyer = "buyer 1", count = 3 })
      assert.same({ 13, 0, 7 }, (summary(stock)))
    end)

    it("takes back a reservation that has lapsed since", function()
      load(2 * HOUR)
      local stock = client:stock("stock", { per_buyer = 3 })
      assert.same({ 17, 0, 3 }, (summary(stock)))
      expect.failure("expired", stock:confirm "reserved")
      assert(stock:buy { order = "again", buyer = "buyer 2", count = 3 })
    end)
  end)
end)
