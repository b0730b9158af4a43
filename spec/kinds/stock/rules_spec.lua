local expect = require "spec.support.expect"
local fixture = require "spec.kinds.stock.fixture"
local redlatch = require "redlatch"
local wait = require "spec.support.wait"

describe("a stock's rules", function()
  local rig = fixture()
  local refusal, counts = rig.expect_refusal, rig.expect_counts

  it("are stored by init, changed one by one, and removed by false", function()
    local rules = { per_buyer = 2, reservation = 0.25, opens = 1800000000, closes = 1900000000.5, feed = true }
    local stock = rig.stock(5, { per_buyer = 1 }, rules)
    assert.same(rules, rig.stock():rules())
    assert.is_true(stock:configure { per_buyer = 100000000, opens = false, feed = false, closes = redlatch.null })
    assert.same({ per_buyer = 100000000, reservation = 0.25, closes = 1900000000.5 }, stock:rules())
    assert.is_true(stock:configure { per_buyer = false, reservation = false, closes = false })
    assert.same({}, stock:rules())
    counts(5, 0, 0)
  end)

  it("never close before they open, whichever is set last", function()
    local stock = rig.stock(5, nil, { opens = 1800000000, closes = 1900000000 })
    expect.contains("later than opens", expect.failure("config", stock:configure { opens = 1900000000, feed = true }))
    expect.failure("config", stock:configure { closes = 1700000000 })
    assert.same({ opens = 1800000000, closes = 1900000000 }, stock:rules())
    assert(stock:configure { opens = 2000000000, closes = false })
  end)

  it("leave a stock as it was if the user may not convert it", function()
    local stock = rig.stock(5)
    assert(stock:reserve { order = "a" })
    rig.server:call("ACL", "SETUSER", "default", "-rename")
    local before = rig.snapshot()
    expect.failure("auth", stock:configure { feed = true })
    assert.same(before, rig.snapshot())
  end)

  it("are left alone by a second init", function()
    local stock = rig.stock(5)
    assert.is_false(stock:init(9, { per_buyer = 1 }))
    assert.same({}, stock:rules())
    assert(stock:configure { per_buyer = 2 })
    assert.is_false(stock:init(9, { per_buyer = 1 }))
    assert.same({ per_buyer = 2 }, stock:rules())
    counts(5, 0, 0)
  end)

  it("need a stock, and go with it", function()
    local stock = rig.stock(5, nil, { per_buyer = 1, feed = true })
    assert(stock:reserve { order = "a", buyer = "u1", data = "gift" })
    assert.is_true(stock:delete())
    expect.failure("no_stock", stock:configure { feed = true })
    expect.failure("no_stock", stock:rules())
    assert.same({}, rig.snapshot())
  end)

  it("limit every handle's buyers, and a handle can only tighten the limit", function()
    rig.stock(20, nil, { per_buyer = 2 })
    for buyer, case in ipairs { { limit = 2 }, { per_buyer = 5, limit = 2 }, { per_buyer = 1, limit = 1 } } do
      local stock = rig.stock(nil, { per_buyer = case.per_buyer })
      refusal("over_limit", stock:buy { order = buyer, buyer = buyer, count = case.limit + 1 })
      assert(stock:buy { order = buyer, buyer = buyer, count = case.limit })
    end
  end)

  it("count what was bought before the limit was set", function()
    local stock = rig.stock(20)
    assert(stock:buy { order = "a", buyer = "u1", count = 2 })
    assert(stock:configure { per_buyer = 2 })
    refusal("over_limit", stock:buy { order = "b", buyer = "u1" })
  end)

  it("refuse a new order with no buyer under a limit, naming the cause", function()
    expect.contains("buyer", expect.failure("config", rig.stock(5, nil, { per_buyer = 2 }):buy { order = "a" }))
    counts(5, 0, 0)
  end)

  it("beat the handle's reservation, be that longer or shorter", function()
    rig.stock(5, nil, { reservation = 100 })
    for id, reservation in ipairs { 1, 1000 } do
      local before = rig.time()
      local order = assert(rig.stock(nil, { reservation = reservation }):reserve { order = id })
      expect.between(before + 99.999, rig.time() + 100, order.expires_at)
    end
  end)

  it("open the sale at its time, by Redis's clock", function()
    local stock = rig.stock(5, nil, { opens = rig.time() + 3600 })
    refusal("not_open", stock:buy { order = "a" })
    refusal("not_open", stock:reserve { order = "a" })
    local opens = rig.time() + 0.2
    assert(stock:configure { opens = opens, feed = true })
    wait.for_(function()
      return stock:buy { order = "a" }
    end, 20, "the sale to open")
    expect.between(opens - 0.001, math.huge, assert(stock:events())[1].at)
  end)

  it("end the sale for new orders, and let those that exist be repeated and settled", function()
    local stock = rig.stock(9)
    for _, id in ipairs { "paid", "bought", "dropped", "late" } do
      assert(stock:reserve { order = id })
    end
    assert(stock:configure { closes = rig.time() - 1 })
    refusal("ended", stock:buy { order = "new" })
    refusal("ended", stock:reserve { order = "new" })
    assert(stock:reserve { order = "paid" } and stock:confirm "paid" and stock:buy { order = "bought" })
    assert(stock:unreserve "dropped" and stock:refund "bought")
    rig.outlast(stock:extend("late", 0.01))
    assert(stock:confirm("late", { late = true }))
    counts(7, 0, 2)
  end)

  it("leave an order one command, also on a handle that has never been used", function()
    local client = rig.client()
    assert(client:stock("sku"):init(9, { per_buyer = 5, feed = true }))
    assert(client:stock("sku"):reserve { order = "first", buyer = "u1" })
    collectgarbage()
    assert.equal(1, #rig.server:commands_during(function()
      assert(client:stock("sku"):reserve { order = "a", buyer = "u1", data = "gift" })
    end))
  end)
end)
