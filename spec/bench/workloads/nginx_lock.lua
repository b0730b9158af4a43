-- Selling from nginx under one lock, to 100 connections.
local crew = require "spec.bench.crew"
local sales = require "spec.bench.sales"
local stats = require "spec.bench.stats"
local web = require "spec.bench.web"

local CONTENDERS = {
  { id = "lock", label = "redlatch, `lock:with`", ours = true },
  { id = "commit", label = "redlatch, `hold:commit`", ours = true },
  { id = "update", label = "redlatch, `lock:update`", ours = true },
  { id = "worker_queue", label = "resty.redis, per-worker queue", peer = true },
  { id = "retry_loop", label = "resty.redis, 1 ms retry", peer = true },
}

local BOOKS = {
  open = function(client)
    return client:call("SET", crew.COUNTER, 0)
  end,
  agree = function(client, count)
    return tonumber((assert(client:call("GET", crew.COUNTER)))) == count
  end,
}

local function with_fairness(targets)
  for _, id in ipairs { "lock", "commit", "update" } do
    table.insert(targets, { id .. ": least share", stats.figure("share", id), at_least = 0.8 })
  end
  return targets
end

return {
  name = "nginx-lock",
  title = "nginx, one lock",
  max_rounds = 3,
  prepare = function(trial)
    sales.enter_no_lock(trial)
    for _, contender in ipairs(CONTENDERS) do
      contender.way = contender.id
      web.enter(trial, contender, BOOKS, 100, trial.duration * (trial.workload.delay and 2 or 1))
    end
  end,
  columns = {
    { "rate", "Sales a second" },
    { "rate", "Of no lock", over = "no_lock" },
    { "share", "Least share" },
    { "p99", "p99 response, ms" },
  },
  targets = with_fairness {
    { "Rate over the loop that retries every 1 ms", stats.ratio("rate", "lock", { "retry_loop" }), at_least = 10 },
    { "Rate over the per-worker queue", stats.ratio("rate", "lock", { "worker_queue" }), at_least = 1.5 },
  },
  delayed_targets = with_fairness {
    { "Rate over no lock", stats.ratio("rate", "lock", { "no_lock" }), at_least = 0.85 },
    { "update: rate over no lock", stats.ratio("rate", "update", { "no_lock" }), at_least = 10 },
  },
}
