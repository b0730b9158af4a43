local expect = require "spec.support.expect"
local fixture = require "spec.kinds.stock.fixture"
local redlatch = require "redlatch"
local wait = require "spec.support.wait"

local unpack = table.unpack or unpack

describe("a stock", function()
  local rig = fixture()

  for title, command in pairs {
    ["a string"] = { "SET", "sku", "5" },
    ["a list"] = { "RPUSH", "sku", "a" },
    ["another hash"] = { "HSET", "sku", "name", "lamp" },
    ["a hash with one of its fields"] = { "HSET", "sku", "available", "5" },
    ["a hash with its fields and more"] = { "HSET", "sku", "available", 5, "reserved", 0, "sold", 0, "name", "lamp" },
    ["a hash with words in its fields"] = { "HSET", "sku", "available", "yes", "reserved", "no", "sold", "no" },
  } do
    it("says that " .. title .. " is not a stock, and leaves it alone", function()
      rig.server:call(unpack(command))
      local stock, before = rig.stock(), rig.snapshot(true)
      local function refused(...)
        expect.contains("not a stock", expect.failure("redis", ...))
        assert.same(before, rig.snapshot(true))
      end
      for method, argument in pairs {
        init = 1,
        add = 1,
        configure = { feed = true },
        buy = { order = "a" },
        reserve = { order = "a" },
        confirm = "a",
        cancel = "a",
        refund = "a",
        order = "a",
        events = {},
        trim = "1-0",
      } do
        refused(stock[method](stock, argument))
      end
      refused(stock:counts())
      refused(stock:delete())
      refused(redlatch.cart { { stock, 1 } }:buy { order = "a" })
    end)
  end

  it("does not make up counts for orders that have lost theirs", function()
    local stock = rig.stock(5, { reservation = 0.01 })
    rig.outlast(stock:reserve { order = "a" })
    rig.server:call("DEL", "sku")
    local before = rig.snapshot()
    expect.failure("no_stock", stock:cancel "a")
    expect.failure("no_stock", stock:buy { order = "b" })
    expect.failure("redis", stock:init(5))
    assert.same(before, rig.snapshot())
  end)

  it("refuses a format that it does not know", function()
    local stock = rig.stock(5, nil, { feed = true })
    rig.server:call("HSET", "sku", "redlatch_format", 4)
    expect.contains("upgrade", expect.failure("config", stock:buy { order = "a" }))
    expect.failure("config", stock:delete())
  end)

  it("goes on from a count that older code stored as 1e+8", function()
    local stock = rig.stock(5)
    rig.server:call("HSET", "sku", "available", "1e+8")
    rig.expect_counts(100000000, 0, 0)
    assert.equal(100000001, stock:add(1))
    assert(stock:buy { order = "a" })
    assert.equal("100000000", rig.server:call("HGET", "sku", "available"))
  end)

  for format, rules in ipairs { {}, { feed = true } } do
    describe("in format " .. format, function()
      it("stores round numbers as digits", function()
        local ROUND = 100000000
        local stock = rig.stock(4 * ROUND, { reservation = 100000 }, rules)
        assert(stock:reserve { order = "a", buyer = "u1", count = 2 * ROUND } and stock:confirm "a")
        assert(stock:refund("a", { keep = ROUND }) and stock:reserve { order = "b", buyer = "u1", count = ROUND })
        assert.equal(3 * ROUND, stock:add(ROUND))
        for _, key in ipairs(rig.server:keys()) do
          if tostring(rig.server:call("TYPE", key)) == "hash" then
            assert.not_matches("%de%+", table.concat(rig.server:call("HVALS", key), " "))
          end
        end
        rig.expect_counts(3 * ROUND, ROUND, ROUND)
        assert.equal(format == 2 and ROUND, format == 2 and assert(stock:events())[3].order.count)
      end)

      -- Moves the stored times an hour ahead, which is how they look after such a step.
      it("lets reservations lapse in their own time after Redis's clock has stepped back", function()
        local stock, HOUR_MS = rig.stock(2, { reservation = 1 }, rules), 3600 * 1000
        assert(stock:reserve { order = "read" } and stock:reserve { order = "swept" })
        local orders, reservations = rig.server:call("KEYS", "*:orders*")[1], rig.server:call("KEYS", "*:reser*")[1]
        for _, id in ipairs { "read", "swept" } do
          local ends = rig.server:call("ZINCRBY", reservations, HOUR_MS, id)
          rig.server:call("HSET", orders, id, ("r 1 %s "):format(ends))
        end
        rig.server:call("HINCRBY", "sku", "furthest", HOUR_MS)
        expect.between(0, rig.time() + 30, assert(stock:order "read").expires_at)
        wait.for_(function()
          return stock:buy { order = "next", count = 2 }
        end, 20, "both to lapse")
      end)

      it("settles and gives back at maxmemory, and takes no new order", function()
        local stock = rig.client({ io_timeout = 1 }):stock "sku"
        assert(stock:init(20, rules))
        for _, id in ipairs { "cancelled", "unreserved", "paid", "in a cart", "lapsed" } do
          assert(stock:reserve { order = id, buyer = "u1" })
        end
        assert(stock:buy { order = "refunded", buyer = "u1", count = 3 })
        rig.outlast(stock:extend("lapsed", 0.01))
        rig.server:call("CONFIG", "SET", "maxmemory", 1)

        for _ = 1, 2 do
          assert(stock:cancel "cancelled" and stock:unreserve "unreserved" and stock:confirm "paid")
          assert(stock:refund("refunded", { keep = 1 }))
          assert(redlatch.cart { { stock, 1 } }:cancel "in a cart")
        end
        assert(stock:buy { order = "paid", buyer = "u1" } and stock:refund "paid")
        expect.contains("OOM", expect.failure("redis", stock:buy { order = "new" }))
        rig.expect_counts(19, 0, 1)
        if rules.feed then
          local events = assert(stock:events())
          assert.equal(14, #events)
          assert(stock:trim(events[14].cursor))
          assert.same({}, stock:events { wait = 0.01 })
        end
        assert.is_true(stock:delete())
      end)
    end)
  end
end)
