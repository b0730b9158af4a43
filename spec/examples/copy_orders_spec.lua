local DBI = require "DBI"
local expect = require "spec.support.expect"
local fixture = require "spec.kinds.stock.fixture"
local process = require "spec.support.process"
local random = require "spec.support.random"
local wait = require "spec.support.wait"

describe("the copier of orders #heavy", function()
  local rig = fixture()
  local path, stock

  before_each(function()
    path, stock = process.temp_dir() .. "/orders.db", rig.stock(100000, nil, { feed = true })
  end)

  local function start(...)
    local argv = { process.interpreter, "examples/copy_orders/copy.lua", "sku", path, ... }
    return process.spawn(argv, { env = { REDIS_URL = rig.server.url } })
  end

  -- The first column of each row; nothing while the copier has the database locked, or has not made its tables.
  local function column(query)
    local database, values = assert(DBI.Connect("SQLite3", path)), {}
    database:autocommit(true)
    local statement = database:prepare(query)
    if statement and statement:execute() then
      for row in statement:rows() do
        values[#values + 1] = row[1]
      end
    end
    database:close()
    return values
  end

  local function await_copied(count)
    return wait.for_(function()
      local copied = column("SELECT count(*) FROM changes")[1]
      return copied and copied >= count and copied
    end, 60, count .. " changes")
  end

  -- Makes two changes to each order.
  local function sell(first, last)
    for id = first, last do
      assert(stock:reserve { order = id, buyer = "u'" .. id, count = 2, data = id % 2 == 0 and '{"gift":true}' or nil })
      assert(stock[id % 3 == 0 and "unreserve" or "confirm"](stock, id))
    end
  end

  it("has each event once and in order, and so the orders, though it is killed again and again", function()
    local source, KILLS, EACH, copied, cut_short = random.new(1), 15, 400, 0, 0
    for round = 1, KILLS do
      sell((round - 1) * EACH + 1, round * EACH)
      local copier = start()
      copied = await_copied(copied + 1)
      wait.sleep(source.integer(0, 5) / 1000)
      copier:signal "KILL"
      assert.equal(128 + 9, (copier:wait()))
      copied = await_copied(copied)
      cut_short = cut_short + (copied < 2 * round * EACH and 1 or 0)
    end
    print(("%d of %d kills came before the copier had caught up"):format(cut_short, KILLS))
    start()
    start()
    await_copied(2 * KILLS * EACH)

    local cursors, orders = {}, {}
    for i, entry in ipairs(rig.server:call("XRANGE", stock:feed_key(), "-", "+")) do
      cursors[i] = entry[1]
    end
    for order in stock:orders() do
      orders[tonumber(order.id)] = table.concat({ order.buyer, order.state, order.count, order.data or "-" }, " ")
    end
    process.stop_all()
    assert.same(cursors, column "SELECT cursor FROM changes ORDER BY rowid")
    local line = "buyer || ' ' || state || ' ' || count || ' ' || coalesce(data, '-')"
    assert.same(orders, column(("SELECT %s FROM orders ORDER BY id + 0"):format(line)))
  end)

  it("has the units that each order holds", function()
    assert(stock:delete() and stock:init({ "A1", "A2", "A3" }, { feed = true }))
    assert(stock:buy { order = "first", count = 2 } and stock:reserve { order = "dropped" } and stock:cancel "dropped")
    assert(stock:refund("first", { keep = { "A2" } }) and stock:reserve { order = "second" })
    start()
    await_copied(5)
    process.stop_all()
    assert.same({ "A1 second", "A2 first" }, column "SELECT unit || ' ' || id FROM units ORDER BY unit")
  end)

  it("trims what it has copied if asked to, and a new database is then told what it lacks", function()
    sell(1, 10)
    local copier = start "--trim"
    wait.for_(function()
      return rig.server:call("XLEN", stock:feed_key()) == 0
    end, 60, "the feed to be trimmed")
    copier:stop()
    assert.equal(20, await_copied(20))
    path = path .. ".new"
    local status, output = start():wait()
    assert.equal(1, status)
    expect.contains("has been trimmed", output)
  end)
end)
