local expect = require "spec.support.expect"
local fixture = require "spec.kinds.stock.fixture"

describe("a wait list", function()
  local rig = fixture()
  local refusal, stock = rig.expect_refusal, nil

  before_each(function()
    stock = rig.stock(3, nil, { wait_list = 3, feed = true, per_buyer = 3 })
    assert(stock:buy { order = "first", buyer = "first", count = 3 })
  end)

  local function join(id, count)
    local order = assert(stock:reserve { order = id, buyer = id, count = count, wait_list = true })
    assert.equal("waiting", order.state)
    return order.place
  end

  local function states(...)
    local words = {}
    for at, id in ipairs { ... } do
      local order = assert(stock:order(id))
      words[at] = order.place or order.state
    end
    return words
  end

  it("takes so many orders in place of sold_out, and tells each its place", function()
    refusal("sold_out", stock:reserve { order = "a", buyer = "a" })
    assert.same({ 1, 2, 1, 3 }, { join "a", join("b", 2), join "a", join "c" })
    refusal("sold_out", stock:reserve { order = "d", buyer = "d", wait_list = true })
    assert.same({ available = 0, reserved = 0, sold = 3, waiting = 3 }, stock:counts())
    assert(stock:unreserve "a" and stock:cancel "b")
    assert.same({ "cancelled", "cancelled", 1 }, states("a", "b", "c"))
    assert.same({ id = "c", buyer = "c", count = 1, state = "waiting" }, (stock:orders { state = "waiting" }()))
  end)

  it("holds no items, but counts against the buyer", function()
    join("a", 2)
    refusal("waiting", stock:confirm "a")
    refusal("waiting", stock:confirm("a", { late = true }))
    refusal("waiting", stock:extend("a", 60))
    refusal("waiting", stock:buy { order = "a", buyer = "a", count = 2 })
    refusal("not_sold", stock:refund "a")
    refusal("over_limit", stock:reserve { order = "b", buyer = "a", count = 2, wait_list = true })
    assert(stock:cancel "a" and stock:reserve { order = "b", buyer = "a", count = 3, wait_list = true })
  end)

  it("gives what comes back to the oldest order that it is enough for, before a newcomer", function()
    join("a", 3)
    join("b", 2)
    join "c"
    assert(stock:refund("first", { keep = 1 }))
    assert.same({ 1, "reserved", 2 }, states("a", "b", "c"))
    assert.equal(0, stock:add(1))
    assert.same({ 1, "reserved" }, states("a", "c"))
    assert(stock:cancel "b")
    assert(stock:buy { order = "newcomer", buyer = "newcomer" })
    assert(stock:cancel "first" and stock:cancel "c")
    assert.same({ available = 0, reserved = 3, sold = 1, waiting = 0 }, stock:counts())
  end)

  it("goes by age and not by count among those behind an order that does not fit", function()
    assert.same({ 1, 2, 3 }, { join("a", 3), join "b", join("c", 2) })
    assert(stock:refund("first", { keep = 1 }))
    assert.same({ 1, "reserved", 2 }, states("a", "b", "c"))
  end)

  it("serves a lapse to a buyer who only polls, for the span of when it joined, and the feed says so", function()
    assert(stock:add(1) and stock:reserve { order = "slow", buyer = "slow" })
    assert(rig.stock(nil, { reservation = 90 }):reserve { order = "a", buyer = "a", wait_list = true })
    assert(stock:configure { reservation = 5 })
    rig.outlast(stock:extend("slow", 0.01))
    local before = rig.time()
    expect.between(before + 89.999, before + 120, assert(stock:order "a").expires_at)
    local changes = {}
    for at, event in ipairs(assert(stock:events())) do
      changes[at] = event.order.id .. " " .. event.order.state
    end
    assert.equal("a waiting, slow reserved, slow expired, a reserved", table.concat(changes, ", ", 3))
  end)

  for title, call in pairs {
    ["a newcomer"] = { "buy", { order = "newcomer", buyer = "newcomer" } },
    ["a late confirm"] = { "confirm", "slow", { late = true } },
    ["taking items out"] = { "add", -1 },
  } do
    it("comes before " .. title, function()
      assert(stock:add(1) and stock:reserve { order = "slow", buyer = "slow" })
      join "a"
      rig.outlast(stock:extend("slow", 0.01))
      refusal("sold_out", stock[call[1]](stock, call[2], call[3]))
      assert(stock:confirm "a")
    end)
  end

  it("is served in slices, and a newcomer gets only what is left", function()
    assert(stock:configure { wait_list = 1000 })
    for id = 1, 400 do
      join(id, id % 3 + 1)
    end
    assert.is_true(stock:add(801) > 1)
    refusal("sold_out", stock:buy { order = "greedy", buyer = "greedy", count = 2 })
    assert.same({ available = 1, reserved = 800, sold = 3, waiting = 0 }, stock:counts())
  end)

  it("expires when the sale closes, for good", function()
    join "a"
    join "b"
    local closes = rig.time() + 0.05
    assert(stock:configure { closes = closes })
    rig.outlast { expires_at = closes + 0.001 }
    assert.equal("expired", stock:orders { buyer = "a" }().state)
    assert(stock:configure { closes = false } and stock:cancel "first")
    assert.same({ "expired", "expired" }, states("a", "b"))
    refusal("expired", stock:confirm("a", { late = true }))
    assert.same({ available = 3, reserved = 0, sold = 0, waiting = 0 }, stock:counts())
  end)

  it("can be given to a stock that has orders, and keeps its orders when the rule goes", function()
    stock = rig.client():stock "plain"
    assert(stock:init(1) and stock:buy { order = "first" })
    refusal("sold_out", stock:reserve { order = "a", wait_list = true })
    assert(stock:configure { wait_list = 1 })
    assert.same({ wait_list = 1 }, stock:rules())
    join "a"
    assert(stock:configure { wait_list = false } and stock:cancel "first")
    assert.same({ "reserved" }, states "a")
    assert.equal("3", rig.server:call("HGET", "plain", "redlatch_format"))
  end)

  it("raises for an order that names units, or is too large", function()
    for _, purchase in ipairs { { units = { "A" } }, { count = 101 } } do
      purchase.order, purchase.wait_list = "a", true
      expect.raises("wait_list", function()
        stock:reserve(purchase)
      end)
    end
  end)
end)
