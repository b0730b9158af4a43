-- Every workload, in the order of running and reporting, under its heading. trial.lua describes their fields.
local function load(name)
  return (require("spec.bench.workloads." .. name))
end

local hot_item, once = load "hot_item", load "once"

local function delayed(workload)
  local changes = { name = workload.name .. "-delayed", delay = load("round_trip").delay, max_rounds = 3 }
  changes.title, changes.targets = workload.title .. ", Redis 1 ms away", workload.delayed_targets
  return setmetatable(changes, { __index = workload })
end

local SECTIONS = {
  { "One hot item", hot_item.crowd, delayed(hot_item.distant), hot_item.latency, hot_item.durable, load "event_loops" },
  {
    "Locks",
    delayed(load "nginx_lock"),
    load "nginx_lock",
    delayed(load "contended"),
    load "uncontended",
    load "takeover",
  },
  { "Replicas, the rate limiter and cache fills", load "replica", load "rate_limiter", once.fill, once.kept },
  { "At scale", load "renewals", load "orders", load "order_costs", load "stock_pauses", load "waiting_room" },
  {
    "Further workloads",
    on_request = true,
    load "round_trip",
    load "contended",
    delayed(load "uncontended"),
    delayed(load "hand_off"),
    load "hand_off",
    delayed(load "java"),
    load "java",
    load "queues",
    load "waiters",
    load "instructions",
  },
}

local workloads = {}
for _, section in ipairs(SECTIONS) do
  for at = 2, #section do
    table.insert(
      workloads,
      setmetatable({ heading = section[1], on_request = section.on_request }, { __index = section[at] })
    )
  end
end
return workloads
