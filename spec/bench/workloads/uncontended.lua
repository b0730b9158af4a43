local crew = require "spec.bench.crew"
local field = require "spec.bench.field"
local probe = require "spec.bench.probe"
local stats = require "spec.bench.stats"

local function store_requests(server)
  local requests = probe.record(server, function(client)
    assert(assert(client:lock(crew.LOCK):acquire()):release())
  end)
  assert(#requests == 2, ("an acquire and a release made %d script calls"):format(#requests))
  server:call("RPUSH", "bench:acquire", table.unpack(requests[1]))
  server:call("RPUSH", "bench:release", table.unpack(requests[2]))
end

local function prepare(trial)
  local function measure(clients)
    local costs, cycles = probe.costs(trial.server, function()
      return clients:work("cycle", trial.duration)[1][1]
    end)
    return { rate = cycles / trial.duration, script_us = costs.script_us / cycles, commands = costs.commands / cycles }
  end

  store_requests(trial.server)
  local replayer, recorded = field.hire(trial, "c", 1), nil
  trial:enter({ id = "c", label = "C, replaying our scripts" }, function()
    local figures = measure(replayer)
    recorded = figures.commands
    return figures
  end)
  field.enter(trial, { "redlatch", "luajit" }, 1, function(clients)
    local figures = measure(clients)
    -- A replay that Redis refused would take a shorter path through the scripts.
    assert(math.abs(figures.commands - recorded) < 0.5, "the replay does not run the commands that redlatch runs")
    return figures
  end)
  field.enter(trial, { "redisson", "rueidislock", "redsync", "redis_py" }, 1, measure)
end

return {
  name = "uncontended",
  title = "One process, acquire and release",
  charted = true,
  prepare = prepare,
  columns = {
    { "rate", "Cycles a second" },
    { "rate", "Of C", over = "c" },
    { "script_us", "Script µs a cycle" },
  },
  targets = {
    { "Rate over C sending the same scripts", stats.ratio("rate", "redlatch", { "c" }), at_least = 0.9 },
    {
      "Rate over the best peer that renews its lock",
      stats.ratio("rate", "redlatch", { "redisson", "rueidislock" }),
      above = 1,
    },
    {
      "Rate over the best peer that does not",
      stats.ratio("rate", "redlatch", { "redsync", "redis_py" }),
      above = 1,
    },
  },
}
