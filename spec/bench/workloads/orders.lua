-- luacheck: read globals redlatch say hear
local format = require "spec.bench.format"
local peer = require "spec.support.peer"
local probe = require "spec.bench.probe"
local redis = require "spec.support.redis"
local stats = require "spec.bench.stats"

local FEW, MANY, SAMPLE, FILLERS = 10000, 1000000, 2000, 200

-- Every order has a buyer of its own under a limit, which stores the most. Both ids are 16 bytes.
local function buy_range(url, first, last, buyers)
  local stock = assert(redlatch.new(url)):stock("bench:stock", { per_buyer = 1 })
  local loop = require("cqueues").new()
  stock:init(1000000000)
  for offset = 0, buyers - 1 do
    loop:wrap(function()
      for serial = first + offset, last, buyers do
        assert(stock:buy { order = ("order-%010d"):format(serial), buyer = ("buyer-%010d"):format(serial) })
      end
    end)
  end
  assert(loop:loop())
  return assert(stock:counts()).sold
end

local function buy(shop, count, buyers)
  local sold = peer.start(buy_range, shop.server.url, shop.orders + 1, shop.orders + count, buyers):join(600)
  shop.orders = shop.orders + count
  assert(sold == shop.orders, ("lost updates: %d orders, %d sold"):format(shop.orders, sold))
end

local function open_shop(server, orders)
  server:call "FLUSHALL"
  local shop = { server = server, orders = 0, empty_bytes = server:info "used_memory" }
  buy(shop, orders, FILLERS)
  return shop
end

local function measure(shop, sample)
  local bytes = (shop.server:info "used_memory" - shop.empty_bytes) / shop.orders
  local costs = probe.costs(shop.server, function()
    buy(shop, sample, 1)
  end)
  return { script_us = costs.script_us / sample, bytes = bytes }
end

local function prepare(trial)
  local few, many, sample = trial:scaled(FEW), trial:scaled(MANY), trial:scaled(SAMPLE)
  trial:note(("storing %s orders"):format(format.number(many)))
  local big_shop = open_shop(trial:own(redis.start()), many)
  trial:enter({ id = "few", label = format.number(few) .. " orders", ours = true }, function()
    return measure(open_shop(trial.server, few), sample)
  end)
  trial:enter({ id = "many", label = format.number(many) .. " orders", ours = true }, function()
    return measure(big_shop, sample)
  end)
end

return {
  name = "orders",
  title = "Stock with stored orders",
  prepare = prepare,
  sized = true,
  columns = { { "script_us", "Script µs a buy" }, { "bytes", "Redis bytes an order" } },
  targets = {
    {
      "Redis time a `buy` at 1,000,000 orders over 10,000",
      stats.ratio("script_us", "many", { "few" }),
      at_most = 1.25,
    },
    { "Bytes an order at 1,000,000 orders", stats.figure("bytes", "many"), below = 250 },
  },
}
