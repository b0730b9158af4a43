-- luacheck: read globals redlatch say hear
local crew = require "spec.bench.crew"
local format = require "spec.bench.format"
local library = require "redlatch"
local peer = require "spec.support.peer"
local probe = require "spec.bench.probe"
local wait = require "spec.support.wait"

local PROCESSES, GRANTS = 10, 10000

local function queue_up(url, name, counter, waiters, turns)
  local client, loop = assert(redlatch.new(url)), require("cqueues").new()
  local lock, asking = client:lock(name), 0
  local function count_sale()
    assert(client:call("SET", counter, assert(client:call("GET", counter)) + 1))
  end
  for _ = 1, waiters do
    loop:wrap(function()
      asking = asking + 1
      if asking == waiters then
        say "waiting"
      end
      for _ = 1, turns do
        assert(lock:with(count_sale))
      end
    end)
  end
  assert(loop:loop())
end

-- The driver holds the lock until everyone is waiting. Smaller crowds take more turns, so the grants are the same.
local function serve(server, waiters, grants)
  local client, crowd = assert(library.new(server.url)), {}
  local gate = assert(client:lock(crew.LOCK):try())
  for i = 1, PROCESSES do
    crowd[i] = peer.start(queue_up, server.url, crew.LOCK, crew.COUNTER, waiters / PROCESSES, grants / waiters)
  end
  for _, member in ipairs(crowd) do
    member:hear()
  end
  local opened = wait.now()
  assert(gate:release())
  for _, member in ipairs(crowd) do
    member:join(120)
  end
  client:close()
  return wait.now() - opened
end

local function measure(server, waiters, grants)
  server:call("SET", crew.COUNTER, 0)
  local costs, seconds = probe.costs(server, function()
    return serve(server, waiters, grants)
  end)
  local counter = tonumber(server:call("GET", crew.COUNTER))
  assert(counter == grants, ("lost updates: %d grants left the counter at %d"):format(grants, counter))
  return { script_us = costs.script_us / grants, scripts = costs.scripts / grants, rate = grants / seconds }
end

local function spread(round)
  local few, some, many = round.few.script_us, round.some.script_us, round.many.script_us
  return math.max(some, many) / math.min(few, some)
end

return {
  name = "waiters",
  title = "Waiters on one lock",
  max_rounds = 3,
  prepare = function(trial)
    for _, size in ipairs { { "few", 100 }, { "some", 1000 }, { "many", 10000 } } do
      local waiters = trial:scaled(size[2] / PROCESSES) * PROCESSES
      trial:enter({ id = size[1], label = format.number(waiters) .. " waiters", ours = true }, function()
        return measure(trial.server, waiters, trial:scaled(GRANTS / waiters) * waiters)
      end)
    end
  end,
  sized = true,
  columns = { { "script_us", "Script µs a grant" }, { "scripts", "Scripts a grant" }, { "rate", "Grants a second" } },
  targets = { { "Growth of Redis time a grant, from 100 to 10,000 waiters", spread, at_most = 1.5 } },
}
