-- The primitives that share the hand-off queue, each letting one of 8 processes in at a time.
local field = require "spec.bench.field"
local sales = require "spec.bench.sales"
local stats = require "spec.bench.stats"

local PROCESSES = 8

local entrants, targets = { "redlatch" }, {}
for _, kind in ipairs { "writer", "semaphore", "expirable" } do
  table.insert(entrants, kind)
  table.insert(targets, { kind .. ": scripts a grant", stats.figure("scripts", kind), at_most = 3 })
  table.insert(targets, { kind .. ": least share", stats.figure("share", kind), at_least = 0.8 })
end

return {
  name = "queues",
  title = "8 processes, one at a time",
  max_rounds = 3,
  prepare = function(trial)
    sales.supply_permits(trial.server)
    field.enter(trial, entrants, PROCESSES, function(clients)
      clients:work("sell", trial.duration / 10) -- subscribing is not part of a grant
      return sales.measure(trial.server, clients, trial.duration)
    end, { redlatch = "Plain lock" })
  end,
  columns = {
    { "rate", "Grants a second" },
    { "scripts", "Scripts a grant" },
    { "share", "Least share" },
    { "p99", "p99 wait, ms" },
    { "longest", "Longest wait, ms" },
  },
  targets = targets,
}
