local expect = require "spec.support.expect"
local fixture = require "spec.kinds.stock.fixture"

local BAD_IDS = { "", ("x"):rep(129), 1.5, 0 / 0, math.huge, true, {} }
local BAD_COUNTS = { 0, -1, 1.5, 0 / 0, math.huge, 2 ^ 31, "1x", true }

describe("bad input to a stock raises at the caller's line, and stores nothing:", function()
  local rig = fixture()
  local stock

  before_each(function()
    stock = rig.stock(10)
  end)

  local function refused(text, object, method, first, second)
    local before = rig.snapshot(true)
    local message = expect.raises(text, function()
      object[method](object, first, second)
    end)
    expect.contains("arguments_spec.lua:", message)
    assert.same(before, rig.snapshot(true))
  end

  for _, method in ipairs { "buy", "reserve" } do
    it(method .. " without an order id", function()
      refused("order", stock, method)
      refused("table", stock, method, "a")
      refused("order", stock, method, { buyer = "u1" })
    end)

    it(method .. " with an empty, overlong or mistyped id", function()
      for _, id in ipairs(BAD_IDS) do
        refused("order", stock, method, { order = id })
        refused("buyer", stock, method, { order = "a", buyer = id })
      end
      refused("128", stock, method, { order = ("x"):rep(129) })
    end)

    it(method .. " with a count that is not a positive whole number", function()
      for _, count in ipairs(BAD_COUNTS) do
        refused("count", stock, method, { order = "a", count = count })
      end
    end)

    it(method .. " with an unknown field", function()
      refused("quantity", stock, method, { order = "a", quantity = 2 })
    end)

    it(method .. " without a buyer, where buyers are limited", function()
      refused("buyer", rig.stock(nil, { per_buyer = 1 }), method, { order = "a" })
    end)
  end

  for _, method in ipairs { "confirm", "cancel", "unreserve", "refund", "order" } do
    it(method .. " with a missing or bad id", function()
      refused("order", stock, method)
      for _, id in ipairs(BAD_IDS) do
        refused("order", stock, method, id)
      end
    end)
  end

  it("init or add with a missing or fractional count, and init with a negative one", function()
    for _, method in ipairs { "init", "add" } do
      refused("count", stock, method)
      refused("count", stock, method, 1.5)
    end
    refused("count", stock, "init", -1)
  end)

  it("data that is too long, or no string", function()
    refused("4096", stock, "buy", { order = "a", data = ("x"):rep(4097) })
    refused("data", stock, "reserve", { order = "a", data = { "x" } })
  end)

  it("a bad way to settle an order, or to list them", function()
    refused("late", stock, "confirm", "a", { late = "yes" })
    refused("keep", stock, "refund", "a", { keep = -1 })
    refused("table", stock, "refund", "a", 1)
    refused("seconds", stock, "extend", "a")
    refused("seconds", stock, "extend", "a", 0)
    expect.raises("reserved sold cancelled expired", function()
      stock:orders { state = "paid" }()
    end)
  end)

  it("a bad rule", function()
    for text, rules in pairs {
      per_buyer = { per_buyer = 0 },
      reservation = { reservation = true },
      feed = { feed = "yes" },
      limit = { limit = 2 },
      milliseconds = { opens = 1798349021703 },
      ["later than opens"] = { opens = 1798349021, closes = 3600 },
    } do
      refused(text, stock, "configure", rules)
      refused(text, stock, "init", 5, rules)
    end
  end)

  it("a bad cursor or range of events", function()
    for _, cursor in ipairs { "", "$", "+", "1798349021703", "1-", "-1", "1-2-3", "1-x", {} } do
      refused("", stock, "trim", cursor)
      refused("", stock, "events", { after = cursor })
    end
    refused("an event's", stock, "events", { after = "latest" })
    refused("cursor", stock, "trim")
    refused("wait", stock, "events", { wait = -1 })
    refused("count", stock, "events", { count = 0 })
  end)

  it("a bad name or option", function()
    local client = rig.client()
    refused("name", client, "stock", "")
    refused("limit", client, "stock", "sku", { limit = 1 })
    for _, count in ipairs(BAD_COUNTS) do
      refused("per_buyer", client, "stock", "sku", { per_buyer = count })
    end
    for _, seconds in ipairs { 0, -1, 0 / 0, math.huge, "60s" } do
      refused("reservation", client, "stock", "sku", { reservation = seconds })
    end
  end)
end)
