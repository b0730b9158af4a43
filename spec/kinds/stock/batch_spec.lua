local cqueues = require "cqueues"
local expect = require "spec.support.expect"
local fixture = require "spec.kinds.stock.fixture"
local random = require "spec.support.random"

local ROUNDS, BRIEF = 12, 0.002
local SEEDS = os.getenv "SEED" and { tonumber(os.getenv "SEED") } or { 1, 2 }

describe("calls on a stock that are ready together", function()
  local rig = fixture()

  -- Each call is `{ method, argument, options }`. Returns the results of each.
  local function one_by_one(stock, calls)
    local results = {}
    for at, call in ipairs(calls) do
      results[at] = { stock[call[1]](stock, call[2], call[3]) }
    end
    return results
  end

  -- Also returns the number of scripts that ran.
  local function together(stock, calls)
    local loop, results, started = cqueues.new(), {}, 0
    rig.server:call("CONFIG", "RESETSTAT")
    for _ = 1, #calls do
      loop:wrap(function()
        started = started + 1
        local at = started
        results[at] = one_by_one(stock, { calls[at] })[1]
      end)
    end
    assert(loop:loop())
    return results, tonumber(rig.server:call("INFO", "commandstats"):match "cmdstat_evalsha:calls=(%d+)")
  end

  -- Times differ between two runs. A score of a unit or a waiting order is as long, and has a run of zeros.
  local function without_time(digits)
    return digits:find "0000000" and digits or "TIME"
  end

  local function timeless(value)
    if type(value) ~= "table" then
      return type(value) == "string" and value:gsub(("%d"):rep(13), without_time) or value
    end
    local copy = {}
    for key, item in pairs(value) do
      copy[key] = (key == "expires_at" or key == "history") and "TIME" or timeless(item)
    end
    return copy
  end

  local function stored(name)
    local all = {}
    for _, key in ipairs(rig.server:call("KEYS", name .. "*")) do
      local kind, values = tostring(rig.server:call("TYPE", key)), {}
      if kind == "stream" then
        for at, entry in ipairs(rig.server:call("XRANGE", key, "-", "+")) do
          values[at] = entry[2]
        end
      elseif kind ~= "string" then
        local words = kind == "hash" and rig.server:call("HGETALL", key)
          or rig.server:call("ZRANGE", key, 0, -1, "WITHSCORES")
        for at = 1, #words, 2 do
          values[words[at]] = words[at + 1]
        end
      end
      all[key:match ":redlatch:(%w+)" or "totals"] = values
    end
    all.request = nil
    return timeless(all)
  end

  local function unit_names(first, count)
    local names = {}
    for at = 1, count do
      names[at] = "seat " .. (first + 7 * at) % 40
    end
    return names
  end

  -- Runs of takes alternate with runs of give-backs. Most ids are recent, so calls meet each other's orders.
  local function draw_calls(source, newest, is_named)
    local calls, gives_back = {}, false
    for at = 1, source.integer(20, 60) do
      local id = newest - source.integer(0, 14)
      gives_back = source.chance(gives_back and 0.8 or 0.08)
      local method = gives_back and source.pick { "cancel", "unreserve", "refund" }
        or source.pick { "buy", "reserve", "reserve", "reserve", "confirm", "confirm", "extend", "order" }
      calls[at] = { method, id }
      if method == "buy" or method == "reserve" then
        local shape = source.chance(0.9) and id or source.integer(0, 99)
        local purchase =
          { order = id, buyer = shape % 17, count = shape % 3 + 1, data = shape % 4 == 0 and "gift" or nil }
        purchase.units = is_named and shape % 5 == 0 and unit_names(shape, purchase.count) or nil
        purchase.wait_list = method == "reserve" and not purchase.units or nil
        calls[at][2] = purchase
      else
        local refund = { keep = source.integer(0, 2), remove = is_named and source.chance(0.1) }
        calls[at][3] = ({ confirm = { late = source.chance(0.7) }, extend = 900, refund = refund })[method]
      end
    end
    return calls
  end

  for title, form in pairs {
    ["with no rules"] = { items = 30 },
    ["with rules, a wait list and the feed"] = { items = 25, rules = { per_buyer = 4, wait_list = 6, feed = true } },
    ["with named units too"] = { items = unit_names(0, 30), rules = { per_buyer = 5, wait_list = 6, feed = true } },
  } do
    for _, seed in ipairs(SEEDS) do
      it(("give the results, data and feed of running one by one, %s (seed %d)"):format(title, seed), function()
        local source, client, count, scripts = random.new(seed), rig.client { io_timeout = 60 }, 0, 0
        local single, batched = client:stock("single", { per_buyer = 6 }), client:stock("batched", { per_buyer = 6 })
        assert(single:init(form.items, form.rules) and batched:init(form.items, form.rules))
        for round = 1, ROUNDS do
          local calls = draw_calls(source, 20 + 8 * round, type(form.items) == "table")
          local expected = one_by_one(single, calls)
          local results, its_scripts = together(batched, calls)
          count, scripts = count + #calls, scripts + its_scripts
          assert.same(timeless(expected), timeless(results))
          assert.same(stored "single", stored "batched")
          -- One reservation lapses, unnoticed until the next round.
          local lapsing = single:orders { state = "reserved" }()
          for _, stock in ipairs(lapsing and { single, batched } or {}) do
            rig.outlast(stock:extend(lapsing.id, BRIEF))
          end
        end
        expect.between(1, count / 2, scripts)
      end)
    end
  end

  it("refuse only new orders at maxmemory", function()
    local stock = rig.client({ io_timeout = 0.5 }):stock "sku"
    assert(stock:init(10) and stock:reserve { order = "paid" } and stock:buy { order = "sold" })
    rig.server:call("CONFIG", "SET", "maxmemory", 1)
    local calls = { { "confirm", "paid" }, { "buy", { order = "new" } }, { "buy", { order = "sold" } } }
    table.insert(calls, 1, { "order", "paid" })
    local results = together(stock, calls)
    assert.same({ "sold", "redis", "sold" }, { results[2][1].state, results[3][3], results[4][1].state })
    rig.expect_counts(8, 0, 2)
  end)

  it("are all served though their units are too many for one script", function()
    local stock, calls, names = rig.client({ io_timeout = 60 }):stock "sku", {}, {}
    for at = 1, 1000 do
      names[at], calls[(at - 1) % 10 + 1] = at, { "buy", { order = at % 10, count = 100 } }
    end
    assert(stock:init(names) and not stock:order "to load the script")
    local results, scripts = together(stock, calls)
    for _, result in ipairs(results) do
      assert.equal(100, #assert(result[1], result[2]).units)
    end
    expect.between(3, 10, scripts)
    rig.expect_counts(0, 0, 1000)
  end)

  -- A call on each of the orders 1 to 100.
  local function on_each(method, options)
    local calls = {}
    for id = 1, 100 do
      calls[id] = { method, id, options }
    end
    return calls
  end

  local function stock_with_orders(items, rules, purchase)
    local stock = rig.client({ io_timeout = 60 }):stock "sku"
    assert(stock:init(items, rules) and not stock:cancel "to load the script")
    for id = 1, 100 do
      purchase.order = id
      assert(stock:buy(purchase))
    end
    return stock
  end

  it("serve the wait list with all that they give back", function()
    local stock = stock_with_orders(300, { wait_list = 300 }, { count = 3 })
    for id = 101, 400 do
      assert(stock:reserve { order = id, wait_list = true })
    end
    together(stock, on_each "cancel")
    assert.is_nil(stock:orders { state = "waiting" }())
  end)

  describe("take several scripts if each", function()
    it("looks through a wait list that nothing fits", function()
      local stock = stock_with_orders(100, { wait_list = 1 }, {})
      assert(stock:reserve { order = "large", count = 100, wait_list = true })
      expect.between(3, 20, select(2, together(stock, on_each "cancel")))
      rig.expect_counts(0, 100, 0)
    end)

    it("has an order with much data", function()
      local stock = stock_with_orders(100, { feed = true }, { data = ("x"):rep(4096) })
      expect.between(3, 20, select(2, together(stock, on_each "cancel")))
      rig.expect_counts(100, 0, 0)
    end)

    it("has an order with many units", function()
      local stock, names = rig.client({ io_timeout = 60 }):stock "sku", {}
      assert(stock:init { "first" } and not stock:cancel "to load the script")
      for id = 1, 100 do
        for at = 1, 100 do
          names[at] = id .. "-" .. at
        end
        assert(stock:add(names) and stock:buy { order = id, units = names })
      end
      expect.between(4, 20, select(2, together(stock, on_each("refund", { keep = 99 }))))
      rig.expect_counts(101, 0, 9900)
    end)
  end)
end)
