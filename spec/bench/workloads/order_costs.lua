-- What rules, the feed and a cart add to an order, from one process that waits for each answer.
-- luacheck: read globals redlatch
local peer = require "spec.support.peer"
local probe = require "spec.bench.probe"

local ORDERS = 4000

-- Every order has a buyer of its own under a limit, which stores the most. Both ids are 16 bytes.
local function sell(url, way, count)
  local client, lines = assert(redlatch.new(url)), {}
  for at = 1, way.lines or 1 do
    lines[at] = { client:stock("{bench}:stock:" .. at, { per_buyer = 1 }), 1 }
    assert(lines[at][1]:init(count, way.rules))
  end
  local seller, start = way.lines and redlatch.cart(lines) or lines[1][1], redlatch.now()
  for serial = 1, count do
    local purchase = { order = ("order-%010d"):format(serial), buyer = ("buyer-%010d"):format(serial) }
    assert(way.confirms and seller:confirm(assert(seller:reserve(purchase))) or assert(seller:buy(purchase)))
  end
  local seconds = redlatch.now() - start
  assert(assert(lines[#lines][1]:counts()).sold == count, "lost updates")
  return count / seconds
end

local RULES = { per_buyer = 1, opens = 1, closes = 4000000000 }
local WITH_FEED = { per_buyer = 1, opens = 1, closes = 4000000000, feed = true }

local WAYS = {
  { id = "plain", label = "`buy`" },
  { id = "rules", label = "`buy`, with rules", rules = RULES },
  { id = "feed", label = "`buy`, with rules and the feed", rules = WITH_FEED },
  { id = "cart", label = "A cart of five, with rules and feeds", rules = WITH_FEED, lines = 5 },
  { id = "confirm", label = "`reserve`, `confirm`", confirms = true },
}

local function measure(trial, way)
  local server, count = trial.server, trial:scaled(ORDERS)
  server:call "FLUSHALL"
  local costs, rate = probe.costs(server, function()
    return peer.start(sell, server.url, way, count):join(600)
  end)
  local bytes = 0
  for _, key in ipairs(server:keys()) do
    bytes = bytes + (server:call("MEMORY", "USAGE", key, "SAMPLES", 0) or 0)
  end
  return { rate = rate, script_us = costs.script_us / count, bytes = bytes / count }
end

return {
  name = "order-costs",
  title = "One process, orders one after another",
  prepare = function(trial)
    for _, way in ipairs(WAYS) do
      local contender = { id = way.id, label = way.label, ours = true }
      if trial:admits(contender) then
        trial:enter(contender, function()
          return measure(trial, way)
        end)
      end
    end
  end,
  columns = {
    { "rate", "Orders a second" },
    { "script_us", "Script µs an order" },
    { "bytes", "Redis bytes an order" },
  },
  targets = {},
}
