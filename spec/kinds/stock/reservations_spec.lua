local expect = require "spec.support.expect"
local fixture = require "spec.kinds.stock.fixture"
local wait = require "spec.support.wait"

local BRIEF = 0.2

describe("a reservation", function()
  local rig = fixture()
  local refusal, counts, bare = rig.expect_refusal, rig.expect_counts, rig.bare
  local wanted = { order = "a", buyer = "u1", count = 2 }

  local function order(state)
    return { id = "a", buyer = "u1", count = 2, state = state }
  end

  local function lapsed(count)
    local stock = rig.stock(count, { reservation = BRIEF, per_buyer = 2 })
    assert(stock:reserve(wanted))
    wait.sleep(BRIEF + 0.01)
    return stock
  end

  it("sets items aside until it is confirmed, which can be repeated", function()
    local stock = rig.stock(2)
    assert.same(order "reserved", bare(stock:reserve(wanted)))
    assert.same(order "reserved", bare(stock:reserve(wanted)))
    refusal("sold_out", stock:buy { order = "b" })
    counts(0, 2, 0)
    for _ = 1, 2 do
      assert.same(order "sold", bare(rig.stock():confirm "a"))
      counts(0, 0, 2)
    end
  end)

  it("is confirmed by a buy of the same order, and then does not lapse", function()
    local stock = rig.stock(5, { reservation = 1 })
    local reserved = assert(stock:reserve(wanted))
    assert.same({ id = "a", buyer = "u1", count = 2, state = "sold", changed = true }, stock:buy(wanted))
    rig.outlast(reserved)
    counts(3, 0, 2)
  end)

  it("says when it lapses, by Redis's clock, until it is settled", function()
    local stock, before = rig.stock(5, { reservation = 90 }), rig.time()
    local expires_at = assert(stock:reserve(wanted)).expires_at
    expect.between(before + 89.999, rig.time() + 90, expires_at)
    assert.equal(expires_at, assert(stock:order "a").expires_at)
    assert.equal(expires_at, stock:orders()().expires_at)
    assert.is_nil(assert(stock:confirm "a").expires_at)
  end)

  it("is ended by unreserve, which leaves a sale alone", function()
    local stock = rig.stock(5, { per_buyer = 2 })
    assert(stock:reserve(wanted))
    assert.same(order "cancelled", bare(stock:unreserve "a"))
    assert(stock:buy { order = "b", buyer = "u1", count = 2 })
    refusal("sold", stock:unreserve "b")
    refusal("no_order", stock:unreserve "c")
    counts(3, 0, 2)
  end)

  it("is given a longer or a shorter time by extend", function()
    local stock = rig.stock(5, { reservation = 1 })
    local first, before = assert(stock:reserve(wanted)), rig.time()
    local extended = assert(stock:extend("a", 300))
    expect.between(before + 299.999, rig.time() + 300, extended.expires_at)
    rig.outlast(first)
    counts(3, 2, 0)
    rig.outlast(stock:extend(extended, 0.01))
    counts(5, 0, 0)
  end)

  it("cannot be extended once it is settled", function()
    local stock = rig.stock(5)
    assert(stock:buy(wanted))
    refusal("sold", stock:extend("a", 60))
    assert(stock:cancel "a")
    refusal("cancelled", stock:extend("a", 60))
  end)

  it("lasts as long as asked, however often it is repeated", function()
    local stock, start = rig.stock(2, { reservation = 0.5 }), wait.now()
    wait.for_(function()
      return select(3, stock:reserve(wanted)) == "expired"
    end, 6, "the reservation to lapse")
    expect.between(0.49, 6, wait.now() - start)
  end)

  it("gives nothing back after it was confirmed or cancelled", function()
    local stock = rig.stock(5, { reservation = 1 })
    assert(stock:reserve(wanted))
    assert(stock:confirm "a")
    assert(stock:reserve { order = "b" })
    assert(stock:cancel "b")
    wait.sleep(1.05)
    counts(3, 0, 2)
    assert.equal("cancelled", assert(stock:order "b").state)
  end)

  describe("that has lapsed, with no call since,", function()
    it("is counted as available", function()
      lapsed(5)
      counts(5, 0, 0)
    end)

    it("is shown as expired", function()
      local stock = lapsed(5)
      assert.same(order "expired", stock:orders()())
      assert.same(order "expired", stock:order "a")
    end)

    for method, argument in pairs {
      reserve = wanted,
      buy = wanted,
      confirm = "a",
      cancel = "a",
      unreserve = "a",
      refund = "a",
    } do
      it("answers " .. method .. " with expired", function()
        local stock = lapsed(5)
        refusal("expired", stock[method](stock, argument))
        counts(5, 0, 0)
      end)
    end

    it("cannot be extended", function()
      refusal("expired", lapsed(5):extend("a", 60))
    end)

    it("is sold by a late confirm, once", function()
      local stock = lapsed(2)
      for _, changed in ipairs { true, false } do
        local sold = assert(stock:confirm("a", { late = true }))
        assert.same({ order "sold", changed }, { bare(sold), sold.changed })
        counts(0, 0, 2)
      end
      refusal("over_limit", stock:buy { order = "b", buyer = "u1" })
    end)

    for code, rival in pairs { over_limit = { order = "b", buyer = "u1" }, sold_out = { order = "b", count = 3 } } do
      it("is cancelled for good by a late confirm that gives " .. code, function()
        local stock = lapsed(4)
        assert(rig.stock():reserve(rival))
        refusal(code, stock:confirm("a", { late = true }))
        assert.same(order "cancelled", stock:order "a")
        assert(stock:cancel "b")
        refusal("cancelled", stock:confirm("a", { late = true }))
        counts(4, 0, 0)
      end)
    end

    it("is sold late with the items of another that has lapsed too", function()
      local stock = lapsed(2)
      rig.outlast(rig.stock(nil, { reservation = 0.01 }):reserve { order = "b", count = 2 })
      assert.same(order "sold", bare(stock:confirm("a", { late = true })))
    end)

    it("serves the next buyer", function()
      assert(lapsed(2):buy { order = "b", buyer = "u2", count = 2 })
      counts(0, 0, 2)
    end)

    it("no longer counts against its buyer", function()
      assert(lapsed(5):buy { order = "b", buyer = "u1", count = 2 })
      counts(3, 0, 2)
    end)

    it("can be taken off the shelf", function()
      assert.equal(0, lapsed(2):add(-2))
    end)
  end)

  it("has one outcome when confirm races with the lapse while another buyer looks for items", function()
    local stock, outcomes = rig.stock(100, { reservation = 0.05 }), { sold = 0, expired = 0 }
    local sweeper = rig.peer(function(url)
      local client, deadline = redlatch.new(url), redlatch.now() + 30
      say()
      while client:call("EXISTS", "done") == 0 and redlatch.now() < deadline do
        assert(select(3, client:stock("sku"):buy { order = "too many", count = 101 }) == "sold_out")
        redlatch.sleep(0.001)
      end
    end)
    sweeper:hear()
    -- Each confirm aims later than the last if that was in time, and earlier if not, so they gather at the deadline.
    local delay = 0.045
    for id = 1, 60 do
      assert(stock:reserve { order = id })
      wait.sleep(delay)
      local confirmed, _, code = stock:confirm(id)
      local state = confirmed and confirmed.state or code
      assert.equal(state, assert(stock:order(id)).state)
      outcomes[state], delay = outcomes[state] + 1, delay + (confirmed and 0.001 or -0.001)
    end
    rig.server:call("SET", "done", 1)
    sweeper:join()
    assert.is_true(outcomes.sold > 0 and outcomes.expired > 0)
    counts(100 - outcomes.sold, 0, outcomes.sold)
  end)

  describe("among 5,000 that lapse together", function()
    local stock

    before_each(function()
      stock = rig.client({ io_timeout = 60 }):stock("sku", { per_buyer = 5000 })
      assert(stock:init(5000))
      -- Each is given the time left until one moment, so that none lapses while the rest are being made.
      local client, moment = rig.client(), wait.now() + 3
      for i = 1, 5000 do
        local options = { reservation = math.max(0.05, moment - wait.now()) }
        assert(client:stock("sku", options):reserve { order = i, buyer = "u" .. i })
      end
      wait.sleep(math.max(0, moment - wait.now()) + 0.15)
    end)

    it("serves a buyer who wants them all, in scripts of bounded work", function()
      local monitor, steps, longest = assert(rig.server:connect()), 0, 0
      monitor:call "MONITOR"
      assert(stock:buy { order = "all", buyer = "collector", count = 5000 })
      rig.server:call("ECHO", "the end")
      repeat
        local line = assert(monitor:receive())
        steps = line:find("lua]", 1, true) and steps + 1 or 0
        longest = math.max(longest, steps)
      until line:find("the end", 1, true)
      expect.between(1, 2500, longest)
      counts(0, 0, 5000)
    end)

    it("gives the last buyer's allowance back, and is counted", function()
      assert(rig.stock(nil, { per_buyer = 1 }):buy { order = "again", buyer = "u5000" })
      counts(4999, 0, 1)
    end)
  end)
end)
