-- One run of one workload: its servers, its contenders and their interleaved rounds.
--
-- A workload has a `name`, a `title`, `columns` (`{ key, heading }`; the first is charted), `targets` (`{ text, figure
-- of a round }` with `at_least`, `at_most`, `above` or `below`) and `prepare(trial)`, which enters the contenders.
-- `delay` puts the relay before Redis, `max_rounds` caps the rounds, and `sized` targets hold only at full scale.
local redis = require "spec.support.redis"
local relay = require "spec.support.relay"

local Trial = {}
Trial.__index = Trial

function Trial:note(text)
  io.stderr:write(("  %s: %s\n"):format(self.workload.name, text))
end

--- Has `fn` called when the trial ends, before whatever was deferred earlier.
function Trial:defer(fn)
  table.insert(self.deferred, 1, fn)
end

--- Stops `service` when the trial ends.
function Trial:own(service)
  self:defer(function()
    service:stop()
  end)
  return service
end

--- The port at which a contender reaches Redis. Each has its own relay, whose cost grows with its connections.
function Trial:port()
  if not self.workload.delay then
    return self.server.port
  end
  local link = self:own(relay.start(self.server.port))
  link:delay(self.workload.delay)
  return link.port
end

--- `contender` has an `id`, a `label`, and `ours` or `peer` unless it is a limit. `measure()` returns one round's
--- figures by column key, and raises if the work was not done correctly.
function Trial:enter(contender, measure)
  table.insert(self.contenders, contender)
  self.measures[contender] = measure
end

--- A count of things, scaled for short runs.
function Trial:scaled(count)
  return math.max(1, math.floor(count * self.scale))
end

-- Odd rounds run forwards and even ones backwards, so that a drift in the machine's speed favours nobody.
local function run_round(self, number, total)
  local round, count, line = {}, #self.contenders, {}
  for turn = 1, count do
    local position = number % 2 == 1 and turn or count + 1 - turn
    local contender = self.contenders[position]
    round[contender.id] = self.measures[contender]()
    local headline = round[contender.id][self.workload.columns[1][1]]
    assert(headline > 0, contender.label .. " did no work")
    line[position] = ("%s %.0f"):format(contender.id, headline)
  end
  self:note(("round %d of %d: %s"):format(number, total, table.concat(line, ", ")))
  return round
end

local function run(self)
  self.server = self:own(redis.start())
  self.workload.prepare(self)
  local rounds, total = {}, math.min(self.rounds, self.workload.max_rounds or math.huge)
  for number = 1, total do
    rounds[number] = run_round(self, number, total)
  end
  return { contenders = self.contenders, rounds = rounds, scale = self.scale }
end

--- Returns `{ contenders, rounds, scale }`, or nil and a message. The trial inherits the fields of `settings`.
return function(workload, settings)
  local self = setmetatable({ workload = workload, contenders = {}, measures = {}, deferred = {} }, Trial)
  for name, value in pairs(settings) do
    self[name] = value
  end
  local finished, result = xpcall(run, debug.traceback, self)
  for _, fn in ipairs(self.deferred) do
    local cleaned, failure = pcall(fn)
    if finished and not cleaned then
      finished, result = false, failure
    end
  end
  if not finished then
    return nil, result
  end
  return result
end
