-- Draws a run from its seed: the clients' options, a few features, and lists of steps and faults. Each seed uses only
-- some of the actions and some of the faults, so that those few meet often.
local faults = require "spec.sim.faults"
local lfs = require "lfs"
local new_random = require "spec.sim.random"
local show = require "spec.sim.show"

local plan = { features = {} }

local STEPS = 60
local HAS_OBSERVE = lfs.attributes((os.getenv "REDLATCH_SIM_PACKAGE" or "lua") .. "/redlatch/observe.lua") ~= nil

for file in lfs.dir "spec/sim/features" do
  local name = file:match "^(.+)%.lua$"
  local feature = name and not name:match "_spec$" and require("spec.sim.features." .. name)
  -- A file without actions serves other features.
  if type(feature) == "table" and feature.actions then
    feature.name, feature.weight = name, feature.weight or 1
    plan.features[name] = feature
  end
end

local function in_whole_microseconds(seconds)
  return math.floor(seconds * 1e6) / 1e6
end

local function draw_features(random, only)
  local left, chosen = {}, {}
  for _, name in ipairs(show.sorted_keys(plan.features)) do
    left[#left + 1] = (not only or only[name]) and plan.features[name] or nil
  end
  assert(left[1], "there is no such feature")
  for _ = 1, random.pick { 1, 1, 1, 2, 2, 3 } do
    local feature = random.weighted(left)
    chosen[#chosen + 1] = not chosen[feature] and feature or nil
    chosen[feature] = true
  end
  return chosen
end

local function draw_actions(random, features)
  local actions = {}
  for _, feature in ipairs(features) do
    local names, first = show.sorted_keys(feature.actions), #actions
    for _, name in ipairs(names) do
      local weight = (feature.weights or {})[name] or 1
      if random.chance(weight < 1 and weight or 0.7) or name == names[#names] and #actions == first then
        actions[#actions + 1] = { feature = feature.name, name = name, weight = weight * random.span(0.3, 3) }
      end
    end
  end
  return actions
end

local function borne_by_all(features, name)
  for _, feature in ipairs(features) do
    if not (feature.bears or {})[name] then
      return false
    end
  end
  return true
end

local function draw_faults(random, features, only)
  local kinds, gentle = {}, random.chance(0.25)
  for _, kind in ipairs(only and faults or {}) do
    kinds[#kinds + 1] = only[kind.name] and kind or nil
  end
  for _ = 1, only and 0 or random.pick { 1, 2, 2, 3, 3, 4, 6, 10 } do
    local kind
    repeat
      kind = random.weighted(faults)
    until (kind.gentle or not gentle) and (not kind.upsets or borne_by_all(features, kind.name))
    kinds[#kinds + 1] = kind
  end
  return kinds
end

local function draw_client(random)
  local client = { io_timeout = random.pick { 0.3, 0.3, 0.6, 1, 3 }, lease = random.pick { 0.5, 1, 2, 5, 30 } }
  client.takeover = random.maybe(0.4, random.pick { 0.1, 0.1, 0.25 })
  client.prefix = random.maybe(0.2, "app:")
  client.pass = random.maybe(0.15, false)
  client.label = random.maybe(0.1, "simulated")
  client.fail_fast = random.maybe(0.1, true)
  client.max_pending = random.maybe(0.05, random.integer(2, 6))
  if random.chance(0.12) then
    client.replicas, client.confirm = 1, random.pick { "grants", "all" }
  end
  return client
end

--- The sets `only_features` and `only_faults` narrow what may be drawn.
function plan.draw(seed, only_features, only_faults)
  local random = new_random(seed, "plan")
  local features = draw_features(random, only_features)
  local self = { seed = seed, features = {}, steps = {}, faults = {}, client = draw_client(random) }
  self.latency, self.processes = random.pick { 0.0001, 0.0001, 0.0005, 0.002 }, random.pick { 1, 2, 2, 3, 3, 4 }
  self.seconds = random.span(0.5, 20)
  self.lists_replica = not self.client.replicas and new_random(seed, "replica").chance(0.15)
  -- Sources from before the option are run without it.
  self.observes = random.chance(0.15) and HAS_OBSERVE
  for i, feature in ipairs(features) do
    self.features[i] = feature.name
  end

  local actions, blocking, at = draw_actions(random, features), random.pick { 0, 0, 0, 0.1 }, 0
  -- Steps come alone, close behind another, or as a crowd: one action at one moment in one process.
  local bunching, crowding = random.pick { 0, 0.3, 0.7 }, random.pick { 0, 0, 0.3, 0.7 }
  local action, process
  for id = 1, STEPS do
    if id == 1 or not random.chance(crowding) then
      action, process = random.weighted(actions), random.integer(1, self.processes)
      at = random.chance(bunching) and at + random.fraction() * 4 * self.latency or random.fraction() * self.seconds
      at = in_whole_microseconds(at)
    end
    self.steps[id] = { id = id, at = at, process = process, feature = action.feature, action = action.name }
    self.steps[id].blocks = random.maybe(blocking, true)
  end

  -- A fault is armed at a time, or else when a step waits for the so-manyth time. It strikes at the so-manyth request
  -- of its process from then, or at once.
  local kinds, longest = draw_faults(random, features, only_faults), random.pick { 0.3, 1, 1, 4 }
  for id = 1, random.pick { 0, 4, 8, 8, 16, 16, 30, 60 } do
    local kind, step = random.weighted(kinds), random.pick(self.steps)
    local fault = { id = id, name = kind.name, lag = in_whole_microseconds(random.fraction() * 2 * self.latency) }
    if random.chance(0.75) then
      fault.step, fault.wait = step.id, random.pick { 1, 1, 1, 2, 2, 2, 3, 3, 4, 5 }
    else
      fault.at = random.chance(0.5) and step.at or in_whole_microseconds(random.fraction() * self.seconds)
      fault.process = step.process
    end
    fault.request = (kind.on_request or random.chance(0.3)) and random.pick { 1, 1, 1, 1, 2, 2, 3, 5 } or 0
    fault.seconds = kind.seconds or random.span(longest / random.pick { 2, 2, 100 }, longest)
    self.faults[id] = fault
  end
  return self
end

return plan
