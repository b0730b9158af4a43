local dump = require "spec.released.dump"
local expect = require "spec.support.expect"
local fixture = require "spec.kinds.stock.fixture"
local redlatch = require "redlatch"
local stored = require "spec.released.format_2"

local DATA = "gift \0\255 wrap"

describe("what 06c55d2 stored", function()
  local rig = fixture()
  local counts, client = rig.expect_counts, nil

  before_each(function()
    client = rig.client()
    dump.load(rig.server, stored)
  end)

  -- "plain" is in format 1, and shares a cart with "ruled".
  for name, in_cart in pairs { plain = 1, ruled = 1, converted = 0 } do
    describe("for the stock " .. name, function()
      local function expect_orders(stock)
        local listed = {}
        for order in stock:orders() do
          listed[order.id] = { order.state, order.count, order.buyer, order.data }
          assert.same(order, stock:order(order.id))
        end
        assert.same({
          sold = { "sold", 2, "buyer 1" },
          reserved = { "reserved", 3, "buyer 2", DATA },
          cancelled = { "cancelled", 1, "buyer 3" },
          expired = { "expired", 1, "buyer 4" },
          refunded = { "sold", 1, "buyer 5", "" },
          cart = in_cart > 0 and { "reserved", 1, "buyer 6" } or nil,
        }, listed)
        counts(14 - in_cart, 3 + in_cart, 3, name)
      end

      it("gives the counts and every order, also after new rules", function()
        local stock = client:stock(name)
        expect_orders(stock)
        assert(stock:configure { per_buyer = 4, feed = true })
        expect_orders(stock)
      end)

      it("knows the orders and buyers again, and settles them", function()
        local stock = client:stock(name, { per_buyer = 3 })
        assert.equal(1, assert(stock:buy { order = "refunded", buyer = "buyer 5", count = 3 }).count)
        expect.failure("conflict", stock:buy { order = "refunded", buyer = "buyer 5" })
        expect.failure("over_limit", stock:buy { order = "more", buyer = "buyer 1", count = 2 })
        assert.equal(DATA, assert(stock:confirm "reserved").data)
        assert(stock:confirm("expired", { late = true }) and stock:refund "sold")
        assert(stock:buy { order = "more", buyer = "buyer 1", count = 3 })
        counts(12 - in_cart, in_cart, 8, name)
      end)

      it("takes back reservations that have lapsed since", function()
        rig.server:call "FLUSHALL"
        dump.load(rig.server, stored, 7200)
        counts(17, 0, 3, name)
      end)

      it("deletes every key", function()
        assert.is_true(client:stock(name):delete())
        for key in pairs(rig.snapshot()) do
          assert.not_equal(name, key:match "^%a+")
        end
      end)
    end)
  end

  it("sells from a stock that has had no order", function()
    assert(client:stock("unused"):buy { order = "first" })
    counts(19, 0, 1, "unused")
  end)

  it("goes on selling though its user has added a field to the hash", function()
    rig.server:call("HSET", "plain", "title", "lamp")
    assert(client:stock("plain"):buy { order = "more" })
    assert.equal("lamp", rig.server:call("HGET", "plain", "title"))
  end)

  it("settles a cart", function()
    local cart = redlatch.cart { { client:stock "plain" }, { client:stock "ruled" } }
    assert.equal("sold", assert(cart:confirm "cart").state)
  end)

  it("keeps the rules, and goes on with the feed from where it was trimmed", function()
    local stock = client:stock "ruled"
    local rules = { per_buyer = 3, reservation = 3600, opens = 1000000000, closes = 4000000000, feed = true }
    assert.same(rules, stock:rules())
    expect.failure("trimmed", stock:events { after = "0" })
    local events = assert(stock:events())
    assert.same({ 8, "cancelled", "" }, { #events, events[1].order.id, events[3].order.data })
    assert(stock:confirm "reserved")
    assert.equal(DATA, assert(stock:events { after = events[8].cursor })[1].order.data)
  end)

  it("counts a rate limiter's takes", function()
    local limiter = client:rate_limiter "limiter"
    expect.failure("busy", limiter:try(3))
    assert.is_true(limiter:try(2))
  end)

  it("gives a once's value", function()
    assert.equal("kept", client:once("once"):get())
  end)

  it("resumes an exported hold", function()
    expect.failure("busy", client:lock("exported"):try())
    assert.is_true(assert(client:lock("exported"):resume(stored.ticket)):release())
  end)
end)
