-- One Redisson client beside a crowd of ours, which hand the same object to each other and would never leave it free.
local crew = require "spec.bench.crew"
local field = require "spec.bench.field"
local sales = require "spec.bench.sales"
local stats = require "spec.bench.stats"
local web = require "spec.bench.web"

local PROCESSES = 8

local LABELS = {
  commit = "8 processes, `hold:commit`",
  writer = "8 processes, write lock",
  semaphore = "8 processes, semaphore",
  expirable = "8 processes, expirable semaphore",
}

local SITES = {
  { id = "nginx", way = "lock", label = "nginx, `with`", ours = true },
  { id = "nginx_update", way = "update", label = "nginx, `lock:update`", ours = true },
}

local function prepare(trial)
  local seconds, java = math.ceil(2 * trial.duration), field.hire(trial, "redisson", 1)

  -- `crowd_sells(meanwhile)` returns our figures. Java starts late and stops early, so that it is never alone.
  local function measure(kind, crowd_sells)
    trial.server:call("SET", crew.COUNTER, 0)
    java:ask("use", kind)
    local span = 0.8 * seconds
    local figures = crowd_sells(function()
      java:begin("sell", span, 0.1 * seconds)
    end)
    local javas = sales.figures(java:hear(), span)
    sales.check_counter(trial.server, figures.count + javas.count)
    return { rate = figures.rate, turns = javas.rate, longest = javas.longest }
  end

  sales.supply_permits(trial.server)
  field.enter(trial, { "commit", "writer", "semaphore", "expirable" }, PROCESSES, function(clients, setup)
    return measure(setup[2], function(meanwhile)
      clients:begin("sell", seconds)
      meanwhile()
      return sales.figures(clients:hear(), seconds)
    end)
  end, LABELS)

  for _, contender in ipairs(SITES) do
    if trial:admits(contender) then
      local site = web.start(trial, contender)
      trial:enter(contender, function()
        return measure("lock", function(meanwhile)
          local figures = site:send_crowd(seconds, 100, meanwhile)
          figures.count = site:settle()
          return figures
        end)
      end)
    end
  end
end

local targets = {}
for i, id in ipairs { "commit", "writer", "semaphore", "expirable", "nginx", "nginx_update" } do
  targets[i] = { id .. ": Java's turns a second", stats.figure("turns", id), above = 0 }
end

return {
  name = "java",
  title = "One Redisson client beside",
  needs_peers = true,
  max_rounds = 3,
  prepare = prepare,
  columns = {
    { "rate", "Our sales a second" },
    { "turns", "Java's turns a second", spread = true },
    { "longest", "Java's longest wait, ms" },
  },
  targets = targets,
}
