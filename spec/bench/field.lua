-- Who competes for a lock outside nginx, and how their clients are made ready.
local crew = require "spec.bench.crew"

local field = {}

local WARM_UP = 0.2

-- `retry` is in milliseconds.
local ENTRANTS = {
  redlatch = { label = "redlatch, Lua 5.4", program = "lua", ours = true },
  luajit = { label = "redlatch, LuaJIT", program = "luajit", ours = true },
  redisson = { label = "Redisson", program = "redisson", peer = true },
  rueidislock = { label = "rueidislock", program = "rueidislock", peer = true },
  redsync = { label = "redsync", program = "redsync", peer = true },
  redsync_1ms = { label = "redsync, 1 ms retry", program = "redsync", retry = 1, peer = true },
  redis_py = { label = "redis-py", program = "redis_py", peer = true },
  redis_py_1ms = { label = "redis-py, 1 ms retry", program = "redis_py", retry = 1, peer = true },
}

-- The JIT compiler needs many calls of each path, so this bypasses the relay.
local function warm_up_java(trial)
  trial:note "warming up the JVM"
  for _, stage in ipairs { { "sell", 2 }, { "cycle", 1 }, { "sell", crew.CROWD } } do
    local clients = crew.hire("redisson", stage[2], trial.server.port)
    clients:work(stage[1], trial.warm_up / 3)
    clients:ask "close"
  end
end

--- Connects `count` clients of a program for the length of the trial.
function field.hire(trial, program, count)
  trial.server:call("SET", crew.COUNTER, 0)
  if program == "redisson" and not crew.is_running(program) then
    warm_up_java(trial)
  end
  local clients = crew.hire(program, count, trial:port())
  trial:defer(function()
    clients:ask "close"
  end)
  return clients
end

--- Enters the libraries `ids`, each with `count` clients, to be measured by `measure(clients)`.
function field.enter(trial, ids, count, measure)
  local hired = {}
  for _, id in ipairs(ids) do
    local entrant = ENTRANTS[id]
    if trial.peers or not entrant.peer then
      local clients = hired[entrant.program]
      if not clients then
        clients = field.hire(trial, entrant.program, count)
        clients:work("sell", WARM_UP)
        hired[entrant.program] = clients
      end
      trial:enter({ id = id, label = entrant.label, ours = entrant.ours, peer = entrant.peer }, function()
        clients:ask("retry", entrant.retry)
        return measure(clients)
      end)
    end
  end
end

return field
