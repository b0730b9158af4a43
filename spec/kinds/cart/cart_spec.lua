local expect = require "spec.support.expect"
local fixture = require "spec.kinds.stock.fixture"
local peer = require "spec.support.peer"
local redlatch = require "redlatch"
local wait = require "spec.support.wait"

describe("a cart", function()
  local rig = fixture()
  local counts = rig.expect_counts
  local client, lamps, bulbs, cart

  before_each(function()
    client = rig.client()
    lamps, bulbs = client:stock "lamps", client:stock "bulbs"
    assert(lamps:init(5) and bulbs:init(5, { feed = true }))
    cart = redlatch.cart { { lamps, 2 }, { bulbs } }
  end)

  local function refused(code, line, method, ...)
    local before = rig.snapshot()
    assert.same({ nil, code, code, line }, { cart[method](cart, ...) })
    assert.same(before, rig.snapshot())
  end

  it("makes an ordinary order in each stock, in one command, once", function()
    assert(cart:reserve { order = "to load the script" } and cart:cancel "to load the script")
    for _, changed in ipairs { true, false } do
      local order
      assert.equal(1, #rig.server:commands_during(function()
        order = cart:buy { order = 7, buyer = "u1", data = "gift" }
      end))
      local function line(count)
        return { id = "7", buyer = "u1", count = count, state = "sold", data = "gift", changed = changed }
      end
      assert.same({ id = "7", state = "sold", changed = changed, lines = { line(2), line(1) } }, order)
    end
    assert.same({ lamps:order(7), (bulbs:order(7)) }, assert(cart:order(7)).lines)
    counts(3, 0, 2, "lamps")
    counts(4, 0, 1, "bulbs")
    assert.equal(3, #assert(bulbs:events()))
  end)

  it("takes nothing if a line is refused, and names that line", function()
    assert(bulbs:add(-5))
    refused("sold_out", 2, "buy", { order = "a" })
    assert(bulbs:configure { opens = rig.time() + 3600 })
    refused("not_open", 2, "reserve", { order = "a" })
    assert(lamps:configure { per_buyer = 1 })
    refused("over_limit", 1, "buy", { order = "a", buyer = "u1" })
    refused("no_order", 1, "confirm", "a")
  end)

  it("names the line whose stock is missing, or needs a buyer", function()
    assert(bulbs:configure { per_buyer = 1 })
    assert.same({ "config", 2 }, { select(3, cart:buy { order = "a" }) })
    assert(bulbs:delete())
    assert.matches("^the stock was never set up", expect.failure("no_stock", cart:buy { order = "a" }))
    assert.equal(2, select(4, cart:buy { order = "a" }))
    counts(5, 0, 0, "lamps")
  end)

  it("obeys the limit of each line's handle", function()
    cart = redlatch.cart { { lamps, 2 }, { client:stock("bulbs", { per_buyer = 1 }), 2 } }
    refused("over_limit", 2, "buy", { order = "a", buyer = "u1" })
    expect.raises("buyer", function()
      cart:buy { order = "a" }
    end)
  end)

  it("settles all of its lines together", function()
    assert.equal("sold", assert(cart:confirm(assert(cart:reserve { order = "a" }))).state)
    refused("sold", 1, "unreserve", "a")
    assert(cart:reserve { order = "b" })
    assert.equal("sold", assert(cart:buy { order = "b" }).state)
    assert.equal("cancelled", assert(cart:cancel "a").state)
    refused("cancelled", 1, "confirm", "a")
    assert.equal("cancelled", assert(cart:unreserve(assert(cart:reserve { order = "c" }))).state)
    counts(3, 0, 2, "lamps")
    counts(4, 0, 1, "bulbs")
  end)

  it("reserves for the shortest time among its stocks, and all lines lapse together", function()
    assert(bulbs:configure { reservation = 0.05 })
    local lines = assert(cart:reserve { order = "a" }).lines
    assert.equal(lines[1].expires_at, lines[2].expires_at)
    rig.outlast(lines[1])
    counts(5, 0, 0, "lamps")
    expect.failure("expired", cart:confirm "a")
    counts(5, 0, 0, "bulbs")
  end)

  it("is sold late if every line still can be, and is otherwise cancelled for good", function()
    for _, id in ipairs { "a", "b" } do
      assert(cart:reserve { order = id })
      rig.outlast(assert(cart:extend(id, 0.01)).lines[1])
    end
    assert(bulbs:buy { order = "rival", count = 4 })
    assert.is_true(assert(cart:confirm("a", { late = true })).changed)
    assert.same({ "sold_out", 2 }, { select(3, cart:confirm("b", { late = true })) })
    assert(bulbs:refund "rival")
    assert.same({ "cancelled", 1 }, { select(3, cart:confirm("b", { late = true })) })
    assert.equal("cancelled", assert(lamps:order "b").state)
    counts(3, 0, 2, "lamps")
    counts(4, 0, 1, "bulbs")
  end)

  it("is settled only as a cart of the same stocks, in any order", function()
    local whole, shades = cart, client:stock "shades"
    assert(cart:reserve { order = "a" } and shades:init(5) and shades:reserve { order = "a" })
    for _, lines in ipairs { { { lamps, 2 } }, { { lamps, 2 }, { bulbs }, { shades } }, { { bulbs }, { shades } } } do
      cart = redlatch.cart(lines)
      refused("conflict", 1, "buy", { order = "a" })
      for _, method in ipairs { "confirm", "unreserve", "cancel", "order" } do
        refused("conflict", 1, method, "a")
      end
    end
    assert(redlatch.cart { { bulbs }, { lamps } }:confirm "a")
    assert.equal("sold", assert(whole:order "a").state)
  end)

  it("is a conflict if only some lines exist, or they disagree", function()
    assert(lamps:buy { order = "half", count = 2 })
    assert(cart:buy { order = "split" } and lamps:cancel "split")
    assert(lamps:buy { order = "buyers", buyer = "u1", count = 2 } and bulbs:buy { order = "buyers", buyer = "u2" })
    for _, id in ipairs { "half", "split", "buyers" } do
      refused("conflict", 2, "buy", { order = id })
      for _, method in ipairs { "confirm", "unreserve", "cancel", "order" } do
        refused("conflict", 2, method, id)
      end
    end
  end)

  it("compares a repeat with the original counts and buyer", function()
    assert(cart:buy { order = "a" } and lamps:refund("a", { keep = 1 }))
    assert.equal(1, assert(cart:buy { order = "a" }).lines[1].count)
    refused("conflict", 1, "buy", { order = "a", buyer = "u1" })
    cart = redlatch.cart { { lamps, 2 }, { bulbs, 2 } }
    refused("conflict", 2, "buy", { order = "a" })
  end)

  it("serves 64 stocks, each with lapsed reservations to take back", function()
    local lines, last = {}, nil
    for i = 1, 64 do
      lines[i] = { client:stock("sku" .. i), 5 }
      assert(lines[i][1]:init(5))
      for id = 1, 5 do
        last = client:stock("sku" .. i, { reservation = 0.01 }):reserve { order = id }
      end
    end
    rig.outlast(last)
    assert.equal(64, #assert(redlatch.cart(lines):buy { order = "all" }).lines)
    counts(0, 0, 5, "sku64")
  end)

  it("changes no line if the feed of a later one may not be written", function()
    rig.server:call("ACL", "SETUSER", "default", "-xadd")
    expect.failure("auth", cart:buy { order = "a" })
    counts(5, 0, 0, "lamps")
  end)

  it("buys once although its reply is lost", function()
    assert(cart:buy { order = "a" })
    local relayed, relay = rig.relayed_client()
    assert(relayed:call "PING")
    relay:swallow_reply { match = "lamps" }
    assert(redlatch.cart { { relayed:stock "lamps", 2 }, { relayed:stock "bulbs", 1 } }:buy { order = "b" })
    assert.equal(1, relay:stats().fired)
    counts(1, 0, 4, "lamps")
  end)

  it("gives a resent request the first one's reply, though a line has been cancelled since", function()
    assert(cart:buy { order = "a" })
    local _, relay = rig.relayed_client()
    relay:swallow_reply { match = "lamps" }
    relay:delay { request = 0.3, match = "lamps" }
    local buyer = peer.start(function(url)
      local its_client = assert(redlatch.new { url = url, io_timeout = 20 })
      return assert(redlatch.cart { { its_client:stock "lamps" }, { its_client:stock "bulbs" } }:buy { order = "b" })
    end, relay.url)
    wait.for_(function()
      return bulbs:cancel "b"
    end, 20, "the first copy")
    local order = buyer:join()
    assert.same({ "sold", true }, { order.state, order.changed })
  end)

  it("shares its stocks' handles with other carts, and outlives them", function()
    local other = redlatch.cart { { lamps, 3 } }
    lamps, bulbs = nil, nil
    collectgarbage()
    assert.equal(3, assert(other:buy { order = "a" }).lines[1].count)
    assert.equal(2, assert(cart:buy { order = "b" }).lines[1].count)
    assert.equal("redlatch cart (stock lamps, stock bulbs)", tostring(cart))
  end)

  it("raises for lines that make no cart, and says which", function()
    local too_many = {}
    for i = 1, 65 do
      too_many[i] = { client:stock("sku" .. i), 1 }
    end
    for text, lines in pairs {
      ["an empty list"] = {},
      ["1 to 64"] = too_many,
      ["member 1 of stocks must be a pair"] = { lamps, 2 },
      ["member 2 of stocks must be a pair"] = { { lamps, 2 }, { bulbs, 1, 1 } },
      ["named fields"] = { { lamps, count = 2 } },
      ["must be a stock"] = { { client:lock "lamps", 1 } },
      ["the count of member 2"] = { { lamps, 1 }, { bulbs, 0 } },
      ["line 3 names the same stock as line 1"] = { { lamps, 1 }, { bulbs, 1 }, { client:stock "lamps", 1 } },
      ["another client"] = { { lamps, 1 }, { rig.client():stock "bulbs", 1 } },
    } do
      expect.raises(text, function()
        redlatch.cart(lines)
      end)
    end
    expect.raises("count", function()
      cart:buy { order = "a", count = 2 }
    end)
  end)
end)
