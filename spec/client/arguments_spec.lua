local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local redlatch = require "redlatch"

local unpack = table.unpack or unpack
local NAN, INFINITY = 0 / 0, math.huge

describe("a programmer's mistake", function()
  local rig = fixture()
  local client, relay, lock, seats

  before_each(function()
    client, relay = rig.relayed_client()
    lock, seats = client:lock "job", client:semaphore "seats"
  end)

  -- The error names the argument, points at this file, and comes before any I/O.
  local function expect_refusal(word, fn, ...)
    local arguments, count, links = { ... }, select("#", ...), relay:stats().accepted
    local message = expect.raises(word, function()
      local _ = fn(unpack(arguments, 1, count))
    end)
    assert.matches("^[^:]*arguments_spec%.lua:%d+:", message)
    assert.equal(links, relay:stats().accepted)
    return message
  end

  local function expect_option_refused(name, values)
    for _, value in ipairs(values) do
      expect_refusal(name, lock.acquire, lock, { [name] = value })
      expect_refusal(name, lock.with, lock, { [name] = value }, print)
      expect_refusal(name, client.lock, client, "job", { [name] = value })
      expect_refusal(name, redlatch.new, { url = relay.url, [name] = value })
    end
  end

  it("in a lease is refused on a call, a handle and a client", function()
    expect_option_refused("lease", { 0, -1, 0.049, 3600.5, 2 ^ 53, NAN, INFINITY, "30s", true, {} })
  end)

  it("in a wait is refused", function()
    expect_option_refused("wait", { -1, 2 ^ 53, NAN, -INFINITY, "5s", true })
    for _, wait in ipairs { -1, NAN, "5s" } do
      expect_refusal("wait", lock.acquire, lock, wait)
    end
  end)

  it("in max_hold or renew is refused", function()
    expect_option_refused("max_hold", { 0, -1, 2 ^ 53, NAN, "5s" })
    expect_option_refused("renew", { 0, "no" })
  end)

  it("in a client option is refused", function()
    for name, values in pairs {
      io_timeout = { 0, -1, 3601, NAN, INFINITY, "3s" },
      db = { -1, 1.5, "first" },
      replicas = { -1, 0.5 },
      max_pending = { 0, 1.5 },
      prefix = { 1, {} },
      password = { 1234, true },
      tls = { "yes" },
    } do
      for _, value in ipairs(values) do
        expect_refusal(name, redlatch.new, { url = relay.url, [name] = value })
      end
    end
    expect_refusal("url", redlatch.new, { url = 1 })
  end)

  it("in an option's name is refused", function()
    expect_option_refused("leese", { 5 })
    expect_refusal("fenced", lock.try, lock, { fenced = true })
    expect_refusal("fenced", client.lock, client, "job", { fenced = 1 })
  end)

  it("from another library's habits is told what to use", function()
    local message = expect_refusal("timeout", lock.acquire, lock, { timeout = 5 })
    expect.contains("wait", message)
    expect.contains("io_timeout", message)
    expect_refusal("seconds", lock.try, lock, { lease = 30000 })
    expect_refusal("acquire", lock.try, lock, 5)
    expect_refusal("acquire", lock.try, lock, { wait = 5 })
    expect_refusal("acquire", seats.try, seats, 1, { wait = 5 })
  end)

  it("from those habits gets only advice that fits the call", function()
    local once, stock, limiter = client:once "report", client:stock "lamps", client:rate_limiter("api", { rate = 1 })
    for _, case in ipairs {
      { "use keep", client.once, client, "report", { ttl = 600 } },
      { "use keep", once.run, once, { ttl = 600 }, print },
      { "keep says how long", client.once, client, "report", { lease = 86400 } },
      { "use lease", client.lock, client, "job", { ttl = 600 } },
      { "use lease", client.expirable_semaphore, client, "pool", { ttl = 600 } },
      { "of an expirable_semaphore", client.semaphore, client, "seats", { ttl = 600 } },
      { "use per", client.rate_limiter, client, "api", { rate = 1, window = 60 } },
      { "use per", limiter.acquire, limiter, { ttl = 60 } },
      { "stock's reservation", stock.reserve, stock, { order = "a", ttl = 600 } },
      { "use io_timeout", stock.buy, stock, { order = "a", timeout = 5 } },
      { "try never waits", lock.try, lock, { timeout = 5 } },
      { "use url", redlatch.new, { host = "db" } },
      { "list each sentinel", redlatch.new, { sentinel = { master = "main", host = "db" } } },
      { "'ttl' in options: known here: wait", client.latch, client, "start", { ttl = 600 } },
      { "'host' in options: known here", client.lock, client, "job", { host = "db" } },
    } do
      expect_refusal(unpack(case))
    end
  end)

  it("of a string that is no decimal number is refused, alike on every Lua", function()
    for _, text in ipairs { "", " ", ".", "-", "0x10", "1e3", "inf", "nan", "1,5", "1 2", "1.2.3", "2\0", "--1" } do
      expect_refusal("no decimal number", seats.init, seats, text)
      expect_refusal("no decimal number", lock.acquire, lock, text)
    end
    for _, text in ipairs { "-1", "2147483648", "18446744073709551617", ("9"):rep(300) } do
      expect_refusal("count", seats.init, seats, text)
      expect_refusal("wait", lock.acquire, lock, text)
    end
    expect_refusal("wait", lock.acquire, lock, ("9"):rep(400))
  end)

  it("in a name is refused", function()
    for _, maker in ipairs { client.lock, client.semaphore } do
      expect_refusal("name", maker, client)
      for _, name in ipairs { "", ("x"):rep(4097), 42, {}, true } do
        expect_refusal("name", maker, client, name)
      end
    end
  end)

  it("in a count is refused", function()
    for _, method in ipairs { "init", "try", "acquire", "release", "add" } do
      for _, count in ipairs { 1.5, 2 ^ 31, -2 ^ 53, NAN, INFINITY, "1.5", method ~= "add" and -1 or nil } do
        expect_refusal("count", seats[method], seats, count)
      end
    end
    expect_refusal("count", seats.init, seats)
  end)

  it("in a command or a script is refused", function()
    expect_refusal("command", client.call, client)
    for _, argument in ipairs { {}, true, print, NAN } do
      expect_refusal("argument", client.call, client, "SET", "key", argument)
    end
    expect_refusal("argument", client.call, client, "SET", "key", nil)
    expect_refusal("source", client.script, client, 42)
    expect_refusal("keys", client:script "return 1", "key")
    expect_refusal("function", lock.with, lock, 5)
    expect_refusal("seconds", redlatch.sleep, NAN)
  end)

  it("of a dot for a colon, or of another object as self, is refused", function()
    expect_refusal("client", client.lock, "job")
    expect_refusal("lock", lock.try)
    expect_refusal("lock", lock.acquire, io.stdout)
    expect_refusal("lock", lock.is_locked, seats)
    expect_refusal("semaphore", seats.drain, lock)
  end)

  it("in extend leaves the hold as it was", function()
    local hold = assert(lock:try())
    for _, seconds in ipairs { 0, -1, 3601, NAN, INFINITY, "5s" } do
      expect_refusal("seconds", hold.extend, hold, seconds)
    end
    expect_refusal("wait", hold.await_lost, hold, -1)
    expect.between(20000, 30000, rig.server:call("PTTL", "job"))
  end)
end)

describe("unusual input that is valid", function()
  local rig = fixture()

  it("includes fractional leases and whole floats", function()
    local client = rig.client()
    for _, lease in ipairs { 123.45, 1000.0, 3600, 10.0005 } do
      local hold = assert(client:lock("job"):try { lease = lease, max_hold = INFINITY })
      expect.between(lease - 5, lease + 0.001, rig.server:call("PTTL", "job") / 1000)
      assert(hold:release())
    end
    assert(client:lock("job"):acquire(INFINITY))
    assert(client:semaphore("seats"):init(1000.0))
    assert.equal("1000", rig.server:call("GET", "seats"))
  end)

  it("includes a decimal string wherever a number is wanted", function()
    local client = rig.client { db = "0", io_timeout = "2.5", max_pending = "100", replicas = "0", wait = "5" }
    local hold = assert(client:lock("job", { lease = " 120.5\n", max_hold = "600" }):acquire "1")
    expect.between(100, 120.5, rig.server:call("PTTL", "job") / 1000)
    assert(hold:extend "1000")
    expect.between(900, 1000, rig.server:call("PTTL", "job") / 1000)
    expect.failure("timeout", hold:await_lost ".01")
    expect.failure("timeout", rig.client():lock("job"):with("0", error))

    local seats, pool = client:semaphore "seats", client:expirable_semaphore "pool"
    assert(seats:init "010" and seats:try "2" and seats:acquire("3.0", { wait = "1" }) and seats:release "+1")
    assert.equal(5, seats:add "-1")
    assert(pool:init "3")
    assert.equal(2, #assert(pool:try "2"):ids())
    local limiter = client:rate_limiter("api", { rate = "5", per = "600" })
    assert(limiter:try "2")
    assert.equal(3, limiter:available())

    local stock = client:stock "lamps"
    assert(stock:init("10", { per_buyer = "4", closes = "4102444800.25" }))
    assert.same({ 4, 4102444800.25 }, { stock:rules().per_buyer, stock:rules().closes })
    assert.equal(2, assert(stock:buy { order = "007", buyer = "ann", count = "2" }).count)
    assert.equal("007", assert(stock:order "007").id)
    assert.equal(3, assert(redlatch.cart({ { stock, "3" } }):buy { order = "b", buyer = "bob" }).lines[1].count)
  end)

  it("leaves a key of digits a key", function()
    local lock = rig.client():lock "job"
    local function append(value)
      return (value or "") .. "x"
    end
    assert(lock:update("5", append) and lock:update("1", "5", append))
    assert.same({ "xx", 0 }, { rig.server:call("GET", "5"), rig.server:call("EXISTS", "1") })
  end)

  it("includes any bytes in a name, each name a lock of its own", function()
    local names = { "a", "a\0b", "a\0c", "%s%n%b", "{a}", "{a}b", "a{}b", "a}b", "a{b", "a b\r\n", ("\255"):rep(4096) }
    local client, rival = rig.client { lease = 1.5 }, rig.client()
    for _, name in ipairs(names) do
      assert(client:lock(name):try())
    end
    for _, name in ipairs(names) do
      expect.failure("timeout", rival:lock(name):acquire(0.15))
    end
    for _, name in ipairs(names) do
      assert.equal("hash", rig.server:call("TYPE", name))
      assert(client:lock(name):release())
      assert(client:semaphore(name):release() and rival:semaphore(name):try())
      assert.equal("0", rig.server:call("GET", name))
    end
  end)
end)
