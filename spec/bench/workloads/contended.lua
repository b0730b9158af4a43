local crew = require "spec.bench.crew"
local field = require "spec.bench.field"
local probe = require "spec.bench.probe"
local stats = require "spec.bench.stats"

local PEERS = { "redisson", "rueidislock", "redsync", "redsync_1ms", "redis_py", "redis_py_1ms" }

local function check_counter(server, sales)
  local counter = tonumber(server:call("GET", crew.COUNTER))
  assert(counter == sales, ("lost updates: %d sales left the counter at %d"):format(sales, counter))
end

local function sell(server, clients, seconds)
  server:call("SET", crew.COUNTER, 0)
  return probe.costs(server, function()
    return clients:work("sell", seconds)
  end)
end

-- A client that is still waiting when the time is up finishes its sale. That counts as a wait, but not in the rate.
local function measure(server, clients, seconds)
  local costs, answers = sell(server, clients, seconds)
  local in_time, least, waits = 0, math.huge, {}
  for _, answer in ipairs(answers) do
    in_time, least = in_time + answer[1], math.min(least, answer[1])
    table.move(answer, 2, #answer, #waits + 1, waits)
  end
  check_counter(server, #waits)
  return {
    rate = in_time / seconds,
    scripts = costs.scripts / #waits,
    share = least * #clients / in_time,
    p99 = stats.percentile(waits, 0.99) / 1000,
    longest = stats.percentile(waits, 1) / 1000,
  }
end

local function prepare(trial)
  -- Behind the relay a second is too few sales to judge 32 shares by.
  local seconds = trial.duration * (trial.workload.delay and 2 or 1)
  local unlocked = field.hire(trial, "c", 1)
  trial:enter({ id = "no_lock", label = "C, one process, no lock" }, function()
    local _, answers = sell(trial.server, unlocked, seconds)
    check_counter(trial.server, answers[1][1])
    return { rate = answers[1][1] / seconds }
  end)
  field.enter(trial, { "redlatch", table.unpack(PEERS) }, crew.CROWD, function(clients)
    return measure(trial.server, clients, seconds)
  end)
end

return {
  name = "contended",
  title = "32 clients, one lock, GET and SET inside",
  prepare = prepare,
  columns = {
    { "rate", "Sales a second" },
    { "scripts", "Scripts a sale" },
    { "share", "Least share" },
    { "p99", "p99 wait, ms" },
    { "longest", "Longest wait, ms" },
  },
  targets = {
    { "Rate over Redisson", stats.ratio("rate", "redlatch", { "redisson" }), at_least = 4 },
    { "Rate over the no-lock limit", stats.ratio("rate", "redlatch", { "no_lock" }), at_least = 0.35 },
    { "Scripts a sale", stats.figure("scripts", "redlatch"), at_most = 2.2 },
    { "Least-served process over an even share", stats.figure("share", "redlatch"), at_least = 0.8 },
    { "p99 wait over the lowest of any peer", stats.ratio("p99", "redlatch", PEERS, math.min), below = 1 },
  },
}
