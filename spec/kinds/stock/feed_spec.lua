local expect = require "spec.support.expect"
local fixture = require "spec.kinds.stock.fixture"
local wait = require "spec.support.wait"

describe("a stock's feed", function()
  local rig = fixture()
  local stock

  before_each(function()
    stock = rig.stock(5000, nil, { feed = true })
  end)

  local function summary(events, message)
    local words = {}
    for i, event in ipairs(assert(events, message)) do
      words[i] = ("%s %s %d"):format(event.order.id, event.order.state, event.order.count)
    end
    return words
  end

  local function buy(count)
    local cursors = {}
    for id = 1, count do
      assert(stock:buy { order = id })
      cursors[id] = assert(stock:events { after = cursors[id - 1] })[1].cursor
    end
    return cursors
  end

  local function reader(range)
    return rig.peer(function(url, its_range)
      local events = assert(redlatch.new(url):stock("sku"):events(its_range))
      return events[1] and events[1].order.state, redlatch.now()
    end, range)
  end

  it("has each change once and in order, and no repeat or refusal", function()
    for _ = 1, 2 do
      stock:reserve { order = "a", count = 3 }
      stock:confirm "a"
      stock:refund("a", { keep = 1 })
      stock:buy { order = "too many", count = 9999 }
      stock:cancel "a"
    end
    assert(stock:reserve { order = "b" })
    rig.outlast(stock:extend("b", 0.01))
    assert(stock:confirm("b", { late = true }))
    assert.same({
      "a reserved 3",
      "a sold 3",
      "a sold 1",
      "a cancelled 1",
      "b reserved 1",
      "b reserved 1",
      "b expired 1",
      "b sold 1",
    }, summary(stock:events()))
  end)

  it("gives the whole order as it was then, and Redis's time", function()
    local before = rig.time()
    local order = assert(stock:reserve { order = "a\0", buyer = "u 1", count = 2, data = "\255 gift" })
    assert(stock:confirm(order))
    local events = assert(stock:events())
    order.changed = nil
    assert.same(order, events[1].order)
    assert.same(stock:order(order), events[2].order)
    expect.between(before - 0.001, rig.time(), events[1].at)
  end)

  it("is read in pages, and is empty after its last cursor", function()
    local cursors = buy(120)
    assert.equal(100, #assert(stock:events()))
    assert.equal(120, #assert(stock:events { after = "0", count = 100000 }))
    assert.same({ "51 sold 1", "52 sold 1" }, summary(stock:events { after = cursors[50], count = 2 }))
    assert.same({}, stock:events { after = cursors[120] })
  end)

  it("gives a shorter page where the data is large, and misses nothing", function()
    for id = 1, 80 do
      assert(stock:buy { order = id, data = ("x"):rep(4096) })
    end
    local first = assert(stock:events { count = 80 })
    expect.between(1, 79, #first)
    assert.equal(80, #first + #assert(stock:events { after = first[#first].cursor }))
  end)

  it("is a stream under the client's prefix, which a consumer group can read", function()
    local prefixed = rig.client({ prefix = "app:" }):stock "sku"
    rig.server:call("XGROUP", "CREATE", prefixed:feed_key(), "mailers", "0", "MKSTREAM")
    assert(prefixed:init(5, { feed = true }) and prefixed:buy { order = "a", buyer = "u1", count = 2, data = "gift" })
    local entry = rig.server:call("XREADGROUP", "GROUP", "mailers", "one", "STREAMS", prefixed:feed_key(), ">")[1][2][1]
    assert.equal(assert(prefixed:events())[1].cursor, entry[1])
    assert.matches(
      "^at_ms %d+ order a state sold count 2 buyer u1 expires_ms 0 data gift$",
      table.concat(entry[2], " ")
    )
  end)

  it("says so if it is off, once what it has is read", function()
    local cursors = buy(1)
    assert(stock:configure { feed = false } and stock:buy { order = "unseen" })
    assert.same({ "1 sold 1" }, summary(stock:events()))
    expect.contains("feed = true", expect.failure("config", stock:events { after = cursors[1], wait = 60 }))
    local plain = rig.client():stock "plain"
    expect.failure("no_stock", plain:events { wait = 60 })
    assert(plain:init(1))
    expect.failure("config", plain:events())
    expect.failure("config", plain:trim "1-0")
  end)

  it("tells a reader that the stock has been made anew since its last read", function()
    for _ = 1, 20 do
      local cursor = buy(1)[1]
      assert(stock:delete() and stock:init(5, { feed = true }))
      expect.failure("trimmed", stock:events { after = cursor })
      assert(stock:buy { order = "first" })
      expect.failure("trimmed", stock:events { after = cursor })
      assert.same({ "first sold 1" }, summary(stock:events { after = "0" }))
      assert(stock:delete() and stock:init(5, { feed = true }))
    end
  end)

  describe("when trimmed", function()
    it("by XTRIM, tells a reader who is behind", function()
      local cursors = buy(3)
      rig.server:call("XTRIM", stock:feed_key(), "MAXLEN", 1)
      expect.failure("trimmed", stock:events { after = cursors[1] })
    end)

    for _, later in ipairs { 1, 60 } do
      it(("keeps %d events that came 25 days after the cursor"):format(later), function()
        local cursor = buy(2)[2]
        local fields = rig.server:call("XRANGE", stock:feed_key(), "-", "+")[1][2]
        for serial = 1, later do
          local id = ("%.0f-%d"):format(cursor:match "%d+" + 25 * 86400 * 1000, serial)
          rig.server:call("XADD", stock:feed_key(), id, (table.unpack or unpack)(fields))
        end
        assert(stock:trim(cursor))
        assert.equal(later, #assert(stock:events()))
      end)
    end

    it("drops the events up to the cursor, and tells a reader who is behind", function()
      local cursors = buy(4)
      for _, cursor in ipairs { cursors[2], cursors[2], cursors[1], "0" } do
        assert.is_true(stock:trim(cursor))
        assert.equal(2, rig.server:call("XLEN", stock:feed_key()))
        assert.same({ "3 sold 1", "4 sold 1" }, summary(stock:events { after = cursors[2] }))
        assert.same({ "3 sold 1", "4 sold 1" }, summary(stock:events()))
        expect.contains(cursors[2], expect.failure("trimmed", stock:events { after = cursors[1] }))
        expect.failure("trimmed", stock:events { after = "0" })
      end
    end)

    it("past its end, still gives later events", function()
      local cursors = buy(2)
      assert(stock:trim "99999999999999-0" and stock:buy { order = "later" })
      assert.same({ "later sold 1" }, summary(stock:events { after = cursors[2] }))
    end)

    it("in several steps, ends exactly at the cursor", function()
      local cursor
      for id = 1, 4550 do
        assert(stock:buy { order = id })
        cursor = id == 4547 and rig.server:call("XREVRANGE", stock:feed_key(), "+", "-", "COUNT", 1)[1][1] or cursor
      end
      assert(stock:trim(cursor))
      assert.equal(3, rig.server:call("XLEN", stock:feed_key()))
    end)
  end)

  describe("while a reader waits", function()
    it("gives an empty list when the time is up", function()
      local start = wait.now()
      assert.same({}, stock:events { wait = 0.2 })
      expect.between(0.2, 20, wait.now() - start)
    end)

    it("wakes every reader by one message, and sends none once they have gone", function()
      local readers = { rig.parked(reader, { wait = math.huge }), rig.parked(reader, { wait = 60 }) }
      buy(5)
      for _, each in ipairs(readers) do
        assert.equal("sold", (each:join()))
      end
      expect.contains("calls=1,", rig.server:call("INFO", "commandstats"):match "cmdstat_publish:%S+")
    end)

    it("asks again on a message, not only on its timer", function()
      local waiting, monitor = rig.parked(reader, { wait = 60 }), assert(rig.server:connect())
      monitor:call "MONITOR"
      local function next_request()
        local line
        repeat
          line = assert(monitor:receive())
        until line:find '"EVALSHA"'
        return tonumber(line:match "[%d.]+")
      end
      -- The timer never brings two requests within half a second, so one such pair is proof.
      wait.for_(function()
        local first = next_request()
        rig.server:call("PUBLISH", stock:feed_key(), "")
        return next_request() - first < 0.4
      end, 20, "a request that follows a message")
      buy(1)
      waiting:join()
    end)

    it("shows a lapse with no other call", function()
      assert(stock:reserve { order = "a" } and stock:extend("a", 1))
      local events = assert(stock:events { count = 2 })
      assert.same({ "a expired 1" }, summary(stock:events { after = events[2].cursor, wait = 60 }))
    end)

    it("outlasts the loss of its connections", function()
      local waiting = rig.parked(reader, { wait = 60 })
      rig.server:call("CLIENT", "KILL", "TYPE", "pubsub")
      rig.server:call("CLIENT", "KILL", "TYPE", "normal")
      assert(rig.stock():buy { order = "a" })
      assert.equal("sold", (waiting:join()))
    end)

    it("polls where channels are refused", function()
      rig.server:call("ACL", "SETUSER", "default", "resetchannels")
      local waiting = reader { wait = 60 }
      wait.for_(function()
        return rig.server:call("HEXISTS", "sku", "awaited") == 1
      end, 20, "the reader to wait")
      buy(1)
      assert.equal("sold", (waiting:join()))
    end)

    it("reports an outage that lasts to the end of the wait, not an empty list", function()
      local hasty = rig.client({ io_timeout = 0.2 }):stock "sku"
      rig.server:stop()
      expect.failure("unavailable", hasty:events { wait = 0.3 })
    end)
  end)

  it("changes no order that it may not record", function()
    assert(stock:reserve { order = "a" })
    rig.server:call("ACL", "SETUSER", "default", "-xadd")
    local before = rig.snapshot()
    expect.failure("auth", stock:buy { order = "b" })
    expect.failure("auth", stock:confirm "a")
    assert.same(before, rig.snapshot())
  end)

  it("has one event for an extend whose reply was lost", function()
    assert(stock:reserve { order = "a" } and stock:extend("a", 60))
    local client, relay = rig.relayed_client()
    assert(client:call "PING")
    relay:swallow_reply { match = "sku" }
    assert(client:stock("sku"):extend("a", 90))
    assert.equal(1, relay:stats().fired)
    assert.equal(3, #assert(stock:events()))
  end)
end)
