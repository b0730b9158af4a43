local expect = require "spec.support.expect"
local fixture = require "spec.kinds.stock.fixture"

describe("a stock", function()
  local rig = fixture()
  local refusal, counts, bare = rig.expect_refusal, rig.expect_counts, rig.bare

  it("is set up once", function()
    local stock = rig.stock()
    assert.is_true(stock:init(10))
    assert.is_false(stock:init(15))
    counts(10, 0, 0)
  end)

  it("says that it was never set up, which is not sold_out, and stores nothing", function()
    local stock = rig.stock()
    expect.contains("never set up", expect.failure("no_stock", stock:buy { order = "a" }))
    expect.failure("no_stock", stock:reserve { order = "a" })
    for _, method in ipairs { "confirm", "cancel", "order" } do
      expect.failure("no_stock", stock[method](stock, "a"))
    end
    expect.failure("no_stock", stock:counts())
    assert.same({}, rig.server:keys())
    expect.failure("no_stock", stock:add(1))
    assert.is_true(stock:init(0))
    refusal("sold_out", stock:buy { order = "a" })
  end)

  it("sells one item unless told more, and records who bought", function()
    local stock = rig.stock(10)
    assert.same({ id = "a", count = 1, state = "sold" }, bare(stock:buy { order = "a" }))
    local order = { id = "b", buyer = "u1", count = 3, state = "sold" }
    assert.same(order, bare(stock:buy { order = "b", buyer = "u1", count = 3 }))
    assert.same(order, rig.stock():order "b")
    refusal("no_order", stock:order "c")
    counts(6, 0, 4)
  end)

  it("sells all of an order or none", function()
    local stock = rig.stock(2)
    refusal("sold_out", stock:buy { order = "a", count = 3 })
    assert(stock:buy { order = "a", count = 2 })
    refusal("sold_out", stock:buy { order = "b" })
    counts(0, 0, 2)
  end)

  it("takes one command to buy or to reserve", function()
    local stock = rig.stock(10, { per_buyer = 5 })
    for _, method in ipairs { "buy", "reserve" } do
      assert(stock[method](stock, { order = "first " .. method, buyer = "u1" }))
      assert.equal(1, #rig.server:commands_during(function()
        assert(stock[method](stock, { order = method, buyer = "u1" }))
      end))
    end
  end)

  it("answers a repeat from any client with the same order, even when sold out and at the limit", function()
    local wanted = { order = "a", buyer = "u1", count = 2 }
    local order = bare(rig.stock(2, { per_buyer = 2 }):buy(wanted))
    assert.same(order, bare(rig.stock(nil, { per_buyer = 2 }):buy(wanted)))
    assert.same(order, bare(rig.stock(nil, { per_buyer = 2 }):reserve(wanted)))
    counts(0, 0, 2)
  end)

  it("calls an id with another buyer or count a conflict", function()
    local stock = rig.stock(10)
    assert(stock:buy { order = "a", buyer = "u1", count = 2 })
    refusal("conflict", stock:buy { order = "a", buyer = "u2", count = 2 })
    refusal("conflict", stock:buy { order = "a", count = 2 })
    refusal("conflict", stock:reserve { order = "a", buyer = "u1", count = 1 })
    counts(8, 0, 2)
  end)

  it("takes a number and its digits for one id", function()
    local stock = rig.stock(10, { per_buyer = 3 })
    local order = { id = "1", buyer = "7", count = 1, state = "sold" }
    for _, id in ipairs { 1, "1", 1.0 } do
      assert.same(order, bare(stock:buy { order = id, buyer = type(id) == "string" and "7" or 7 }))
      assert.same(order, stock:order(id))
    end
    assert.equal("9007199254740991", assert(stock:buy { order = 2 ^ 53 - 1, buyer = 7 }).id)
    assert.equal("01", assert(stock:buy { order = "01", buyer = "7" }).id)
    counts(7, 0, 3)
  end)

  it("keeps any bytes in ids apart, and returns them unchanged", function()
    local stock, texts = rig.stock(100, { per_buyer = 1 }), { "a", "a\0", "\0a", "a:1", "a 1", "%s", "{a}", "\255\r\n" }
    for _, text in ipairs { "available", "sold", "reserved", "');error('", ("x"):rep(128) } do
      texts[#texts + 1] = text
    end
    for _, text in ipairs(texts) do
      assert(stock:reserve { order = text, buyer = text })
      assert.same({ id = text, buyer = text, count = 1, state = "sold" }, bare(stock:confirm(text)))
    end
    counts(100 - #texts, 0, #texts)
  end)

  it("limits each buyer across sold and reserved orders", function()
    local stock = rig.stock(10, { per_buyer = 3 })
    refusal("over_limit", stock:buy { order = "a", buyer = "u1", count = 4 })
    assert(stock:buy { order = "a", buyer = "u1", count = 2 })
    refusal("over_limit", stock:reserve { order = "b", buyer = "u1", count = 2 })
    assert(stock:reserve { order = "b", buyer = "u1" })
    refusal("over_limit", stock:buy { order = "c", buyer = "u1" })
    assert(stock:buy { order = "c", buyer = "u2", count = 3 })
    counts(4, 1, 5)
  end)

  it("counts towards the limit what a buyer bought through a handle that has none", function()
    assert(rig.stock(10):buy { order = "a", buyer = "u1", count = 2 })
    refusal("over_limit", rig.stock(nil, { per_buyer = 2 }):buy { order = "b", buyer = "u1" })
  end)

  for _, method in ipairs { "buy", "reserve" } do
    it("gives the items and the allowance back once when a " .. method .. " is cancelled", function()
      local stock, wanted = rig.stock(5, { per_buyer = 2 }), { order = "a", buyer = "u1", count = 2 }
      assert(stock[method](stock, wanted))
      for _ = 1, 2 do
        assert.same({ id = "a", buyer = "u1", count = 2, state = "cancelled" }, bare(stock:cancel "a"))
        counts(5, 0, 0)
      end
      refusal("cancelled", stock[method](stock, wanted))
      refusal("cancelled", stock:confirm "a")
      assert(stock:buy { order = "b", buyer = "u1", count = 2 })
      refusal("over_limit", stock:buy { order = "c", buyer = "u1" })
    end)
  end

  it("adds and removes items, but not below none available", function()
    local stock = rig.stock(2)
    assert(stock:buy { order = "a" })
    assert.equal(4, stock:add(3))
    refusal("sold_out", stock:add(-5))
    assert.equal(0, stock:add(-4))
    counts(0, 0, 1)
  end)

  it("counts exactly at the largest count", function()
    local stock = rig.stock(2147483647)
    assert.equal(2147483647, assert(stock:reserve { order = "a", count = 2147483647 }).count)
    assert(stock:confirm "a")
    counts(0, 0, 2147483647)
  end)

  it("stores nothing for a refusal", function()
    local stock = rig.stock(1, { per_buyer = 1 })
    assert(stock:buy { order = "a", buyer = "u0" })
    local before = rig.snapshot(true)
    for i = 1, 200 do
      refusal("sold_out", stock:buy { order = i, buyer = "u" .. i })
      refusal("sold_out", stock:reserve { order = i, buyer = "u" .. i })
      refusal("over_limit", stock:buy { order = i, buyer = "u0" })
      refusal("conflict", stock:buy { order = "a", buyer = "u" .. i })
      refusal("no_order", stock:confirm(i))
      refusal("no_order", stock:cancel(i))
    end
    assert.same(before, rig.snapshot(true))
  end)

  it("lists orders in every state", function()
    local stock, expected, listed = rig.stock(5000), {}, {}
    assert.is_nil(stock:orders()())
    for i = 1, 2500 do
      local order = assert(stock[i % 2 == 0 and "buy" or "reserve"](stock, { order = i, buyer = "u" .. i % 7 }))
      order = i % 5 == 0 and assert(stock:cancel(i)) or order
      expected[order.id], order.changed = order, nil
    end
    for order in stock:orders() do
      listed[order.id] = order
    end
    assert.same(expected, listed)
  end)

  it("lists only the orders in a state, of a buyer, or both, across pages", function()
    local stock = rig.stock(5000)
    for i = 1, 1200 do
      assert(stock[i % 400 == 0 and "reserve" or "buy"](stock, { order = i, buyer = i % 600 }))
    end
    rig.outlast(rig.stock(nil, { reservation = 0.01 }):reserve { order = 0, buyer = 200 })
    local function ids(only)
      local found = {}
      for order in stock:orders(only) do
        found[#found + 1] = tonumber(order.id)
      end
      table.sort(found)
      return found
    end
    assert.same({ 400, 800, 1200 }, ids { state = "reserved" })
    assert.same({ 0 }, ids { state = "expired" })
    assert.same({ 0, 200, 800 }, ids { buyer = 200 })
    assert.same({ 200 }, ids { buyer = "200", state = "sold" })
    assert.same({}, ids { state = "cancelled" })
  end)

  it("lists each order once where Redis keeps 8,100 of them as one listpack", function()
    rig.server:call("CONFIG", "SET", "hash-max-ziplist-entries", 10000)
    local stock, words, seen, count = rig.stock(1), {}, {}, 0
    assert(stock:buy { order = 8100, data = "gift" })
    for id = 1, 8099 do
      words[#words + 1], words[#words + 2] = id, "c 1 0 "
      if id % 1000 == 99 then
        rig.server:call("HSET", rig.server:call("KEYS", "*:orders*")[1], (table.unpack or unpack)(words))
        words = {}
      end
    end
    for order in stock:orders() do
      count, seen[tonumber(order.id)] = count + 1, order.data or true
    end
    assert.same({ 8100, 8100, "gift" }, { count, #seen, seen[8100] })
  end)

  it("keeps any bytes of data with an order, and the first call's stand", function()
    local stock, texts = rig.stock(10), { "", " ", "1 2", "\0\255\r\n", ("x"):rep(4096) }
    assert.is_nil(assert(stock:buy { order = 0 }).data)
    for id, data in ipairs(texts) do
      assert.equal(data, assert(stock:reserve { order = id, data = data }).data)
      assert.equal(data, assert(stock:reserve { order = id, data = "other" }).data)
      assert.equal(data, assert(stock:confirm(id)).data)
      assert.equal(data, assert(stock:order(id)).data)
    end
    local listed = {}
    for order in stock:orders() do
      listed[tonumber(order.id)] = order.data
    end
    assert.same(texts, listed)
  end)

  it("says `changed` to the call that made the change, and to no other", function()
    local stock = rig.stock(10)
    for _, step in ipairs {
      { "reserve", { order = "a", count = 3 } },
      { "confirm", "a" },
      { "refund", "a", { keep = 1 } },
      { "cancel", "a" },
      { "buy", { order = "b" } },
      { "reserve", { order = "c" } },
      { "unreserve", "c" },
    } do
      assert.is_true(assert(stock[step[1]](stock, step[2], step[3])).changed)
      assert.is_false(assert(stock[step[1]](stock, step[2], step[3])).changed)
    end
    assert.is_nil(assert(stock:order "a").changed)
  end)

  it("raises, rather than ending the list early, when Redis goes away", function()
    local stock = rig.client({ io_timeout = 0.3 }):stock "sku"
    rig.server:stop()
    expect.raises(rig.server.address, function()
      for order in stock:orders() do
        error(order.id)
      end
    end)
  end)

  it("is deleted whole, and starts afresh", function()
    local stock = rig.stock(nil, { per_buyer = 1 })
    assert.is_false(stock:delete())
    for _ = 1, 2 do
      assert.is_true(stock:init(2))
      refusal("no_order", stock:order "a")
      assert(stock:buy { order = "a", buyer = "u1" })
      assert(stock:reserve { order = "b", buyer = "u2" })
      counts(0, 1, 1)
      assert.is_true(stock:delete())
      for _, key in ipairs(rig.server:keys()) do
        expect.contains(":request:", key)
        assert.is_true(rig.server:call("PTTL", key) > 0)
      end
    end
  end)

  it("shares nothing with a stock of a similar name", function()
    local client, names = rig.client(), { "sku", "{sku}", "sku:orders", "{sku}:orders", "sku}", "a\0b" }
    for i, name in ipairs(names) do
      assert.is_true(client:stock(name):init(i))
      assert(client:stock(name):buy { order = "a", buyer = name, count = i })
    end
    for i, name in ipairs(names) do
      assert.same({ available = 0, reserved = 0, sold = i }, client:stock(name):counts())
    end
  end)

  for method, argument in pairs { buy = { order = "b" }, reserve = { order = "b" }, cancel = "a", add = 1 } do
    it("does a " .. method .. " once although its reply is lost", function()
      assert(rig.stock(10):buy { order = "a" })
      local client, relay = rig.relayed_client()
      local stock = client:stock "sku"
      assert(stock:counts())
      relay:swallow_reply { match = "sku" }
      assert(stock[method](stock, argument))
      assert.equal(1, relay:stats().fired)
      assert.equal((method == "cancel" or method == "add") and 10 or 8, assert(stock:counts()).available)
    end)
  end
end)
