-- What an order costs Redis, from one caller and from a crowd whose calls share scripts.
-- luacheck: read globals redlatch
local peer = require "spec.support.peer"
local probe = require "spec.bench.probe"
local stats = require "spec.bench.stats"

local ALONE, IN_A_CROWD, CROWD = 1500, 10000, 500

local function stock_up(url, way, count)
  for line = 1, way.lines or 1 do
    local stock = assert(redlatch.new(url)):stock("{bench}:stock:" .. line)
    for first = 1, way.named and count or 0, 1000 do
      local names = {}
      for serial = first, math.min(first + 999, count) do
        names[#names + 1] = ("codes-%010d"):format(serial)
      end
      assert(stock[first == 1 and "init" or "add"](stock, names))
    end
    assert(way.named or stock:init(way.refusal == "sold_out" and 0 or count, way.rules))
  end
end

-- Every order has a buyer of its own under a limit, which stores the most. Both ids are 16 bytes.
local function sell(url, way, count, callers)
  local client, lines = assert(redlatch.new(url)), {}
  for at = 1, way.lines or 1 do
    lines[at] = { client:stock("{bench}:stock:" .. at, { per_buyer = 1 }), 1 }
  end
  local seller, loop = way.lines and redlatch.cart(lines) or lines[1][1], require("cqueues").new()
  local function order(first)
    for serial = first, count, callers do
      local purchase = { order = ("order-%010d"):format(serial), buyer = ("buyer-%010d"):format(serial) }
      purchase.count = way.refusal == "over_limit" and 2 or nil
      local placed, message, code = seller[way.confirms and "reserve" or "buy"](seller, purchase)
      assert(code == way.refusal, message)
      assert(not way.confirms or seller:confirm(placed))
    end
  end
  for first = 1, callers > 1 and callers or 0 do
    loop:wrap(order, first)
  end
  if callers == 1 then
    order(1)
  end
  assert(loop:loop())
  assert(assert(lines[#lines][1]:counts()).sold == (way.refusal and 0 or count), "lost updates")
end

local WITH_FEED = { per_buyer = 1, opens = 1, closes = 4000000000, feed = true }

local WAYS = {
  { id = "buy", label = "`buy`" },
  { id = "confirm", label = "`reserve`, `confirm`, with rules and the feed", rules = WITH_FEED, confirms = true },
  { id = "sold_out", label = "`sold_out`", refusal = "sold_out" },
  { id = "over_limit", label = "`over_limit`", refusal = "over_limit" },
  { id = "not_open", label = "`not_open`", refusal = "not_open", rules = { opens = 4000000000 } },
  { id = "unit", label = "`buy` of a named unit", named = true },
  { id = "alone", label = "`buy`, one caller", alone = true },
  {
    id = "cart",
    label = "A cart of five with feeds, one caller",
    rules = WITH_FEED,
    lines = 5,
    alone = true,
  },
}

local function measure(trial, way, env)
  local server, count = trial.server, trial:scaled(way.alone and ALONE or IN_A_CROWD)
  server:call "FLUSHALL"
  peer.start_with({ env = env }, stock_up, server.url, way, count):join(600)
  local costs = probe.costs(server, function()
    return peer.start_with({ env = env }, sell, server.url, way, count, way.alone and 1 or CROWD):join(600)
  end)
  local calls, bytes = count * (way.confirms and 2 or 1), 0
  for _, key in ipairs(server:keys()) do
    bytes = bytes + (not key:find ":request:" and server:call("MEMORY", "USAGE", key, "SAMPLES", 0) or 0)
  end
  return { cpu_us = costs.cpu_us / calls, batch = calls / costs.scripts, bytes = math.floor(bytes / count) }
end

return {
  name = "order-costs",
  title = ("What an order costs Redis, from %d coroutines of one process"):format(CROWD),
  prepare = function(trial)
    for _, way in ipairs(WAYS) do
      -- A baseline may have no named units.
      trial:in_each_build({ id = way.id, label = way.label, ours = true }, function(contender)
        if not (way.named and contender.env) then
          trial:enter(contender, function()
            return measure(trial, way, contender.env)
          end)
        end
      end)
    end
  end,
  max_rounds = 3,
  columns = { { "cpu_us", "Redis µs a call" }, { "batch", "Calls a script" }, { "bytes", "Redis bytes an order" } },
  targets = { { "Redis time a unit, named over counted", stats.ratio("cpu_us", "unit", { "buy" }), at_most = 2 } },
}
