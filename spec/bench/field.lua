-- Who competes for a lock outside nginx, and how their clients are made ready.
local crew = require "spec.bench.crew"

local field = {}

local WARM_UP = 0.2
local PLAIN, DEFAULT_RETRY = { "use", "lock", "set" }, { "retry", 0 }

-- `setup` is the command that a program's clients get before each measurement.
local ENTRANTS = {
  redlatch = { label = "redlatch", program = "lua", setup = PLAIN, ours = true },
  commit = { label = "redlatch, `hold:commit`", program = "lua", setup = { "use", "lock", "commit" }, ours = true },
  update = { label = "redlatch, `lock:update`", program = "lua", setup = { "use", "lock", "update" }, ours = true },
  luajit = { label = "redlatch, LuaJIT", program = "luajit", setup = PLAIN, ours = true },
  redisson = { label = "Redisson", program = "redisson", setup = PLAIN, peer = true },
  rueidislock = { label = "rueidislock", program = "rueidislock", setup = DEFAULT_RETRY, peer = true },
  redsync = { label = "redsync", program = "redsync", setup = DEFAULT_RETRY, peer = true },
  redsync_1ms = { label = "redsync, 1 ms retry", program = "redsync", setup = { "retry", 1 }, peer = true },
  redis_py = { label = "redis-py", program = "redis_py", setup = DEFAULT_RETRY, peer = true },
  redis_py_1ms = { label = "redis-py, 1 ms retry", program = "redis_py", setup = { "retry", 1 }, peer = true },
}

for kind, label in pairs { writer = "Write lock", semaphore = "Semaphore", expirable = "Expirable semaphore" } do
  ENTRANTS[kind] = { label = label, program = "lua", setup = { "use", kind, "set" }, ours = true }
end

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

--- Enters the entrants `ids`, each with `count` clients, to be measured by `measure(clients, setup)`. `labels` gives
--- other names for some of them.
function field.enter(trial, ids, count, measure, labels)
  local hired = {}
  for _, id in ipairs(ids) do
    local entrant = ENTRANTS[id]
    local label = labels and labels[id] or entrant.label
    trial:in_each_build({ id = id, label = label, ours = entrant.ours, peer = entrant.peer }, function(contender)
      if contender.twin_of and entrant.program ~= "lua" then
        return
      end
      local program = contender.twin_of and "baseline" or entrant.program
      local clients = hired[program]
      if not clients then
        clients = field.hire(trial, program, count)
        clients:work("sell", math.min(WARM_UP, trial.duration / 4))
        hired[program] = clients
      end
      trial:enter(contender, function()
        clients:ask(table.unpack(entrant.setup))
        return measure(clients, entrant.setup)
      end)
    end)
  end
end

return field
