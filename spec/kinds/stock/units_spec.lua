local expect = require "spec.support.expect"
local fixture = require "spec.kinds.stock.fixture"
local redlatch = require "redlatch"

describe("a stock of named units", function()
  local rig = fixture()
  local counts, seats = rig.expect_counts, nil

  before_each(function()
    seats = rig.stock({ "C", "A", "D", "B" }, nil, { feed = true })
  end)

  local function units(order, message)
    return table.concat(assert(order, message).units, " ")
  end

  local function map(only)
    local words = {}
    for name, state in seats:units(only) do
      words[#words + 1] = name .. " " .. state
    end
    return table.concat(words, ", ")
  end

  local function refused(code, unit, method, ...)
    local before = rig.snapshot()
    assert.same({ nil, code, code, unit }, { seats[method](seats, ...) })
    assert.same(before, rig.snapshot())
  end

  local function lapsed(purchase)
    rig.outlast(rig.stock(nil, { reservation = 0.01 }):reserve(purchase))
  end

  it("gives the first free ones as they were added, and one that comes back regains its place", function()
    assert.equal("C A", units(seats:buy { order = 1, count = 2 }))
    lapsed { order = 2 }
    assert(seats:cancel(1))
    assert.equal(5, seats:add { "E", "A" })
    assert.equal("C", units(seats:reserve { order = 3 }))
    assert.equal("A D B", units(seats:buy { order = 4, count = 3 }))
    assert.equal("C reserved, A sold, D sold, B sold, E free", map())
    assert.equal("C reserved", map { state = "reserved" })
    refused("sold_out", nil, "buy", { order = 5, count = 2 })
    counts(1, 1, 3)
  end)

  it("gives exactly those that are named, or none", function()
    assert.equal("B A", units(seats:reserve { order = 1, units = { "B", "A" } }))
    refused("taken", "A", "buy", { order = 2, units = { "C", "A" } })
    refused("no_unit", "Z", "buy", { order = 2, units = { "C", "Z" } })
    assert.equal("C D", units(seats:buy { order = 2, count = 2 }))
    assert.equal("B A", units(seats:confirm(1)))
    counts(0, 0, 4)
  end)

  it("gives a repeat the same ones, and calls one with others a conflict", function()
    for _ = 1, 2 do
      assert.equal("B A", units(seats:buy { order = 1, units = { "B", "A" } }))
      assert.equal("C", units(seats:buy { order = 2 }))
    end
    assert(seats:refund(1, { keep = { "A" } }))
    assert.equal("A", units(seats:buy { order = 1, units = { "A", "B" } }))
    refused("conflict", nil, "buy", { order = 1, units = { "A", "D" } })
    refused("conflict", nil, "buy", { order = 1, units = { "A" } })
    refused("conflict", nil, "buy", { order = 2, units = { "D" } })
  end)

  it("keeps the first of a refund, or those of a list, and can take the rest out of the sale", function()
    assert(seats:buy { order = 1, count = 4 })
    assert.equal("C A D", units(seats:refund(1, { keep = 3 })))
    refused("no_unit", "B", "refund", 1, { keep = { "A", "B" } })
    for _ = 1, 2 do
      assert.equal("A D", units(seats:refund(1, { keep = { "D", "A" }, remove = true })))
      assert.equal("A sold, D sold, B free", map())
    end
    assert.equal("cancelled", assert(seats:refund(1, { remove = true })).state)
    assert.equal("B free", map())
    counts(1, 0, 0)
  end)

  it("sells late the same ones if the order named them, and otherwise any", function()
    lapsed { order = "any" }
    lapsed { order = "free", units = { "D" } }
    lapsed { order = "gone", units = { "A" } }
    assert(seats:buy { order = "rival", units = { "C", "A" } })
    assert.equal("D", units(seats:confirm("free", { late = true })))
    assert.equal("B", units(seats:confirm("any", { late = true })))
    assert.same({ "taken", "A" }, { select(3, seats:confirm("gone", { late = true })) })
    assert.equal("cancelled", assert(seats:order "gone").state)
    assert.equal("C sold, A sold, D sold, B sold", map())
  end)

  it("removes free ones, all or none", function()
    assert(seats:buy { order = 1 })
    refused("taken", "C", "remove", { "A", "C" })
    refused("no_unit", "Z", "remove", { "A", "Z" })
    lapsed { order = 2 }
    assert.equal(1, seats:remove { "A", "B" })
    assert.equal("C sold, D free", map())
  end)

  it("has them in the feed and in the list of orders", function()
    assert(seats:reserve { order = 1, count = 3, data = "gift" } and seats:confirm(1))
    assert(seats:refund(1, { keep = { "D" } }))
    local events = assert(seats:events())
    assert.same({ "C A D", "C A D", "D" }, { units(events[1].order), units(events[2].order), units(events[3].order) })
    assert.same(events[3].order, (seats:orders()()))
    assert.equal("D", rig.server:call("XREVRANGE", seats:feed_key(), "+", "-")[1][2][16])
  end)

  it("keeps any bytes in names apart, and takes a number for its digits", function()
    local names = { "a b", "a,b", "a%2cb", "%", "\0", "\r\n", "\255", "=a", "@a", ";", "7", ("\1"):rep(128) }
    assert(seats:buy { order = 0, count = 4 } and seats:add(names) and seats:add { 7 })
    assert.same(names, assert(seats:buy { order = 1, count = #names }).units)
    assert.same(names, assert(seats:events())[2].order.units)
    for _, name in ipairs(names) do
      refused("taken", name, "buy", { order = 2, units = { name } })
    end
    counts(0, 0, 4 + #names)
  end)

  it("lists each one once across pages, while their states change", function()
    local names, listed = {}, {}
    for at = 1, 1000 do
      names[at] = "code " .. at
    end
    assert(seats:remove { "A", "B", "C", "D" } and seats:add(names))
    for id = 1, 7 do
      assert(seats[id % 2 == 0 and "buy" or "reserve"](seats, { order = id, count = 100 }))
    end
    for name in seats:units() do
      listed[#listed + 1] = name
      assert(#listed % 150 > 0 or seats:cancel(#listed / 150 + 1))
    end
    assert.same(names, listed)
  end)

  it("is a cart's line, by name or by count", function()
    local client = rig.client()
    local named, lamps = client:stock "sku", client:stock "lamps"
    assert(lamps:init(5))
    local cart = redlatch.cart { { lamps }, { named, { "B", "D" } } }
    assert.equal("B D", units(assert(cart:reserve { order = 1 }).lines[2]))
    assert.same({ "taken", 2, "B" }, { select(3, cart:buy { order = 2 }) })
    assert.equal("C A", units(assert(redlatch.cart { { named, 2 }, { lamps } }:buy { order = 2 }).lines[1]))
    assert(redlatch.cart { { lamps }, { named } }:confirm(1))
    assert.same({ "config", 1 }, { select(3, redlatch.cart { { lamps, { "B" } } }:buy { order = 3 }) })
    counts(0, 0, 4)
  end)

  it("gives config for the other form of stock, and changes nothing", function()
    local lamps = rig.client():stock "lamps"
    assert(lamps:init(5) and lamps:buy { order = 1 })
    local before = rig.snapshot()
    expect.contains("list", expect.failure("config", seats:add(1)))
    expect.failure("config", seats:init(1))
    expect.contains("100", expect.failure("config", seats:buy { order = 1, count = 101 }))
    for _, method in ipairs { "init", "add", "remove" } do
      expect.contains("named units", expect.failure("config", lamps[method](lamps, { "A" })))
    end
    expect.failure("config", lamps:buy { order = 2, units = { "A" } })
    expect.failure("config", lamps:refund(1, { keep = { "A" } }))
    expect.failure("config", lamps:refund(1, { remove = true }))
    expect.raises("named units", lamps:units())
    assert.same(before, rig.snapshot())
  end)

  it("does not guess whether a string is a count or a unit", function()
    local cart, lamps = require("redlatch").cart, rig.client():stock "lamps"
    assert(seats:buy { order = 1, count = "2" })
    local before = rig.snapshot()
    expect.contains("list of names", expect.failure("config", seats:refund(1, { keep = "1" })))
    expect.contains("list of names", expect.failure("config", cart({ { seats, "1" } }):buy { order = 2 }))
    assert.same(before, rig.snapshot())

    assert(lamps:init "5")
    assert.equal(3, assert(cart({ { lamps, "3" } }):buy { order = 1 }).lines[1].count)
    assert.equal(1, assert(lamps:refund(1, { keep = "1" })).count)
  end)

  it("raises for a bad list", function()
    local many, before = {}, rig.snapshot()
    for at = 1, 1001 do
      many[at] = at
    end
    for text, list in pairs {
      ["an empty list"] = {},
      ["'7' twice"] = { 7, "A", "7" },
      ["1 to 128 bytes"] = { "" },
      ["must be a string"] = { true },
      ["named fields"] = { A = true },
      ["got more"] = many,
    } do
      for _, call in ipairs {
        { seats.init, seats, list },
        { seats.add, seats, list },
        { seats.remove, seats, list },
        { seats.buy, seats, { order = 1, units = list } },
        { seats.refund, seats, 1, { keep = list } },
        { redlatch.cart, { { seats, list } } },
      } do
        expect.raises(text, function()
          call[1](call[2], call[3], call[4])
        end)
      end
    end
    expect.raises("count must be the number of units", function()
      seats:buy { order = 1, count = 2, units = { "A" } }
    end)
    assert.same(before, rig.snapshot())
  end)

  it("is in format 3, and is deleted whole", function()
    assert.equal("3", rig.server:call("HGET", "sku", "redlatch_format"))
    assert(seats:buy { order = 1 } and seats:configure { feed = false } and seats:delete())
    assert.same({}, rig.snapshot())
  end)
end)
