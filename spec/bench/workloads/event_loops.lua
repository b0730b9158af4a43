-- One Lua 5.4 process that places orders: one after another, or from many coroutines, whose calls share scripts.
-- luacheck: read globals redlatch
local peer = require "spec.support.peer"
local probe = require "spec.bench.probe"
local stats = require "spec.bench.stats"

local function sell(url, host, buyers, seconds)
  local stock, count = assert(redlatch.new(url)):stock("bench:stock", { per_buyer = 1 }), 0
  assert(stock:init(1000000000))
  local started = redlatch.now()
  local function buy()
    while redlatch.now() < started + seconds do
      count = count + 1
      local id = ("%016d"):format(count)
      assert(stock:buy { order = id, buyer = id })
    end
  end
  if host == "cqueues" then
    local loop = require("cqueues").new()
    for _ = 1, buyers do
      loop:wrap(buy)
    end
    assert(loop:loop())
  elseif host == "luv" then
    redlatch.use_host(require "redlatch.luv")
    for _ = 1, buyers do
      coroutine.wrap(buy)()
    end
    require("luv").run()
  else
    buy()
  end
  local elapsed = redlatch.now() - started
  assert(assert(stock:counts()).sold == count, "lost updates")
  return count, elapsed
end

local CONTENDERS = {
  { id = "blocking", label = "One order after another", ours = true },
  { id = "cqueues", label = "1,000 coroutines under cqueues", ours = true },
  { id = "luv", label = "1,000 coroutines under luv", ours = true },
}

local function measure(trial, contender)
  trial.server:call "FLUSHALL"
  local host, buyers = contender.twin_of or contender.id, trial:scaled(1000)
  local costs, outcome = probe.costs(trial.server, function()
    return { peer.start_with({ env = contender.env }, sell, trial.server.url, host, buyers, trial.duration):join() }
  end)
  local count, seconds = outcome[1], outcome[2]
  return { rate = count / seconds, redis_us = costs.cpu_us / count, batch = count / costs.scripts }
end

return {
  name = "event-loops",
  title = "`stock:buy` from one Lua 5.4 process",
  max_rounds = 3,
  sized = true,
  prepare = function(trial)
    for _, entrant in ipairs(CONTENDERS) do
      trial:in_each_build(entrant, function(contender)
        trial:enter(contender, function()
          return measure(trial, contender)
        end)
      end)
    end
  end,
  columns = { { "rate", "Orders a second" }, { "redis_us", "Redis µs" }, { "batch", "Orders a script" } },
  targets = {
    { "Orders a script under cqueues", stats.figure("batch", "cqueues"), at_least = 30 },
    { "Orders a script under luv", stats.figure("batch", "luv"), at_least = 30 },
  },
}
