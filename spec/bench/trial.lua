-- One run of one workload: its servers, its contenders and their interleaved rounds.
--
-- A workload has a `name`, a `title`, `prepare(trial)`, which enters the contenders, and:
--
--   columns      `{ key, heading }`; `over` divides by that contender's figure, and `spread` adds the range
--   targets      `{ text, figure of a round }` with `at_least`, `at_most`, `above` or `below`
--   delay        seconds that the relay adds to each round trip
--   max_rounds   caps the rounds
--   sized        its targets hold only at full scale
--   needs_peers  it is left out of a run without them
--   charted      its first column is in the chart
local builds = require "spec.bench.builds"
local format = require "spec.bench.format"
local process = require "spec.support.process"
local redis = require "spec.support.redis"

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

--- The port at which contenders reach Redis.
function Trial:port()
  if self.workload.delay and not self.relay_port then
    self.relay_port = process.free_port()
    local delay_us = ("%.0f"):format(self.workload.delay * 1e6)
    self:own(process.spawn { builds.RELAY, self.relay_port, self.server.port, delay_us }):read_line()
  end
  return self.relay_port or self.server.port
end

--- Whether the settings have this contender take part.
function Trial:admits(contender)
  return self.peers or not contender.peer
end

--- Calls `fn(contender)` if that takes part. For one of ours, calls it again with a twin if there is a baseline. The
--- twin's `env` leads a Lua 5.4 process to that build.
function Trial:in_each_build(contender, fn)
  if self:admits(contender) then
    fn(contender)
  end
  if contender.ours and builds.BASELINE then
    local twin = { id = contender.id .. "_baseline", label = contender.label .. " (baseline)", ours = false }
    twin.twin_of, twin.env = contender.id, builds.BASELINE_ENV
    fn(setmetatable(twin, { __index = contender }))
  end
end

--- `contender` has an `id`, a `label`, and `ours` or `peer` unless it is a limit. `measure()` returns one
--- round's figures by column key, and raises if the work was not done correctly.
function Trial:enter(contender, measure)
  local entry = { id = contender.id, label = contender.label, twin_of = contender.twin_of }
  entry.ours, entry.peer = contender.ours, contender.peer
  table.insert(self.contenders, entry)
  self.measures[entry] = measure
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
    line[position] = ("%s %s"):format(contender.id, format.number(headline))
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
