local crew = require "spec.bench.crew"
local field = require "spec.bench.field"
local probe = require "spec.bench.probe"
local sales = require "spec.bench.sales"
local stats = require "spec.bench.stats"

local PEERS = { "redisson", "rueidislock", "redsync", "redsync_1ms", "redis_py", "redis_py_1ms" }

-- Each client finishes the sale that it began in time, and that one is left out of the rate.
local function enter_turns(trial, seconds)
  local server, clients = trial.server, crew.start("c", crew.CROWD, trial:port())
  trial:defer(function()
    clients:kill()
  end)
  server:call("RPUSH", "bench:turn", 1)
  trial:enter({ id = "turns", label = "Bare turns: 32 clients in C" }, function()
    server:call("SET", crew.COUNTER, 0)
    local count, costs, answers =
      0, probe.costs(server, function()
        return clients:work("rotate", seconds)
      end)
    for _, answer in ipairs(answers) do
      count = count + answer[1]
    end
    sales.check_counter(server, count)
    return { rate = (count - #clients) / seconds, redis_us = costs.cpu_us / count }
  end)
end

local function prepare(trial)
  -- Behind the relay a second is too few sales to judge 32 shares by.
  local seconds = trial.duration * (trial.workload.delay and 2 or 1)
  sales.enter_no_lock(trial)
  enter_turns(trial, seconds)
  field.enter(trial, { "redlatch", "commit", "update", table.unpack(PEERS) }, crew.CROWD, function(clients)
    return sales.measure(trial.server, clients, seconds)
  end)
end

local function targets(of_no_lock)
  return {
    { "commit: rate over no lock", stats.ratio("rate", "commit", { "no_lock" }), at_least = of_no_lock },
    { "commit: least share", stats.figure("share", "commit"), at_least = 0.8 },
    { "Scripts a sale", stats.figure("scripts", "redlatch"), at_most = 2.2 },
    { "Least share", stats.figure("share", "redlatch"), at_least = 0.8 },
    { "p99 wait over the lowest of any peer", stats.ratio("p99", "redlatch", PEERS, math.min), below = 1 },
  }
end

return {
  name = "contended",
  title = "32 processes, one lock",
  charted = true,
  prepare = prepare,
  columns = {
    { "rate", "Sales a second" },
    { "rate", "Of no lock", over = "no_lock" },
    { "scripts", "Scripts a sale" },
    { "share", "Least share" },
    { "p99", "p99 wait, ms" },
    { "longest", "Longest wait, ms" },
  },
  targets = targets(0.35),
  delayed_targets = targets(0.8),
}
