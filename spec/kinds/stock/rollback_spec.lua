local expect = require "spec.support.expect"
local fixture = require "spec.kinds.stock.fixture"
local redlatch = require "redlatch"
local wait = require "spec.support.wait"

describe("a stock whose Redis restarts", function()
  local rig = fixture()
  local client, stock

  before_each(function()
    client = rig.client()
    stock = client:stock "sku"
    assert(stock:init(10, { wait_list = 5 }) and stock:reserve { order = "saved" })
  end)

  -- The handle that made the change is gone, as in nginx.
  local function lose(change)
    rig.server:call "SAVE"
    assert(change(client:stock "sku"))
    collectgarbage()
    rig.server:restart()
  end

  local function buy(handle)
    return handle:buy { order = "lost" }
  end

  local function expect_stopped()
    expect.contains("reopen", expect.failure("rolled_back", rig.stock():buy { order = "next" }))
    assert.is_true(assert(stock:counts()).rolled_back)
  end

  for title, change in pairs {
    ["an order"] = buy,
    ["a confirm"] = function(handle)
      return handle:confirm "saved"
    end,
    ["items taken out"] = function(handle)
      return handle:add(-5)
    end,
    ["a cart's order"] = function(handle)
      return redlatch.cart { { handle } }:buy { order = "lost" }
    end,
    ["a stock made anew"] = function(handle)
      return handle:delete() and handle:init(1)
    end,
  } do
    it("stops for everyone once it has lost " .. title, function()
      lose(change)
      expect.failure("rolled_back", stock:buy { order = "next" })
      expect_stopped()
    end)
  end

  it("stops though others' orders have carried it past the loss, and it has restarted again", function()
    lose(buy)
    local other = rig.stock()
    for id = 1, 5 do
      assert(other:buy { order = id })
    end
    rig.server:call "SAVE"
    rig.server:restart()
    assert(other:buy { order = 6 })
    expect.failure("rolled_back", stock:buy { order = "next" })
  end)

  it("stops when the client only reconnects", function()
    lose(buy)
    local other = rig.stock()
    wait.for_(function()
      return client:call "PING" and assert(other:counts()).rolled_back
    end, 20, "the stock to stop")
  end)

  it("stops without the right to INFO, if the client comes back first", function()
    rig.server:restart { "--user", "default", "on", "nopass", "~*", "&*", "+@all", "-info" }
    assert(stock:init(10))
    lose(buy)
    expect.failure("rolled_back", stock:buy { order = "next" })
  end)

  it("takes nothing and cancels nothing while stopped, does the rest, and sells again once reopened", function()
    rig.outlast(client:stock("sku", { reservation = 0.01 }):reserve { order = "lapsed" })
    assert(stock:buy { order = "most", count = 9 } and stock:reserve { order = "waits", wait_list = true })
    local witness = rig.stock()
    lose(function(handle)
      return handle:extend("saved", 60) and witness:extend("saved", 90)
    end)
    expect.failure("rolled_back", stock:confirm("lapsed", { late = true }))
    expect.failure("rolled_back", stock:reserve { order = "next", wait_list = true })
    assert(stock:confirm "saved" and stock:buy { order = "most", count = 9 } and stock:refund("most", { keep = 4 }))
    assert.equal(3, stock:add(-2))
    assert.equal("waiting", assert(stock:order "waits").state)
    expect_stopped()

    assert.is_true(rig.stock():reopen())
    assert(witness:confirm("lapsed", { late = true }) and stock:buy { order = "next" })
    assert.same({ available = 0, reserved = 1, sold = 7, waiting = 0 }, stock:counts())
    lose(function(handle)
      return handle:confirm "waits"
    end)
    expect.failure("rolled_back", stock:buy { order = "last" })
  end)

  it("goes on if nothing was lost, however long a client has been away", function()
    local away, other = rig.stock(), rig.stock()
    assert(stock:add(100) and away:buy { order = "first" })
    for id = 1, 18 do
      rig.server:call "SAVE"
      rig.server:restart()
      assert(other:buy { order = id } and (id % 5 > 0 or stock:buy { order = -id }))
    end
    assert(away:buy { order = "last" })
  end)

  it("goes on if another has deleted it and made it anew", function()
    local other = rig.stock()
    assert(other:delete() and other:init(1))
    assert(stock:buy { order = "a" })
  end)
end)

describe("a stock whose replica is promoted", function()
  local rig = fixture { "--repl-diskless-sync-delay", "0" }

  for _, behind in ipairs { true, false } do
    it(behind and "stops if that was behind" or "goes on if that had everything", function()
      local replica = rig.start_server { "--replicaof", "127.0.0.1", tostring(rig.server.port) }
      local client, relay = rig.relayed_client { replicas = 0 }
      local stock, other = client:stock "sku", rig.client({ url = replica.url }):stock "sku"
      assert(stock:init(10) and stock:buy { order = "kept" })
      wait.for_(function()
        return replica:try("HGET", "sku", "sold") == "1"
      end, 20, "the replica to catch up")
      replica:call("REPLICAOF", "NO", "ONE")
      assert(not behind or stock:buy { order = "lost" })
      assert(other:buy { order = 1 } and other:buy { order = 2 })
      relay:switch(replica.port)
      relay:reset()
      assert.equal(behind and "rolled_back" or nil, (select(3, stock:buy { order = "next" })))
    end)
  end
end)

describe("a refused late confirm", function()
  local rig = fixture()

  it("is given only once the replicas have the cancellation, also when it is repeated", function()
    local stock = rig.stock(1, { reservation = 0.01 })
    rig.outlast(stock:reserve { order = "a" })
    assert(stock:buy { order = "rival" })
    local strict = rig.client({ replicas = 1, io_timeout = 0.4 }):stock "sku"
    expect.failure("sold_out", strict:buy { order = "b" })
    for _ = 1, 2 do
      expect.failure("unreplicated", strict:confirm("a", { late = true }))
    end
  end)
end)
