-- Carries out a plan: sets its features up, starts each step and fault at its time, waits for calm, and checks what is
-- left. docs/testing.md describes what a feature is given.
local faults = require "spec.sim.faults"
local features = require("spec.sim.plan").features
local new_random = require "spec.sim.random"
local new_world = require "spec.sim.world"
local show = require "spec.sim.show"

local Run = {}
Run.__index = Run

local MOST_DRIFT = 0.0001
local COLLECT_EVERY = 2
-- For the tasks that are under way when the faults stop. Each may have to sit out a dead holder's lease.
local TIME_TO_END = 900

local OUTAGES = { unavailable = true, unknown = true, unreplicated = true, no_quorum = true, redis = true }

--- Whether no fault so far could have kept Redis from answering in time.
function Run:calm()
  return not self.disturbed
end

--- The living process at a position, from 1 to `plan.processes`. One that has ended is replaced.
function Run:process(position)
  local process = self.processes[position]
  if not process or process.ending then
    process = self.world:process { drift = MOST_DRIFT * (2 * new_random(self.plan.seed, position).fraction() - 1) }
    self.processes[position] = process
  end
  return process
end

local function client_of(self, process, number)
  process.clients = process.clients or {}
  if not process.clients[number] then
    local options = { url = self.world:server(number).url }
    for name, value in pairs(self.plan.client) do
      options[name] = value
    end
    if number > 1 then
      options.replicas, options.confirm = nil, nil
    end
    options.observe = self.plan.observes
        and function(event)
          local task = self.world.task
          task.observed = event
          self.world:check(event.seconds >= 0 and event.kind and event.name, "observe describes the call")
          error "an observer's error changes no result"
        end
      or nil
    local client = process:client(options)
    process.clients[number] = process.clients[number] or client
  end
  return process.clients[number]
end

--- Starts `fn(task)` in a process. `name` fixes the task's random numbers.
function Run:spawn(process, name, fn)
  local task = process:spawn(function(task)
    task.clients = setmetatable({}, {
      __index = function(clients, number)
        clients[number] = client_of(self, process, number)
        return clients[number]
      end,
    })
    task.client = task.clients[1]
    fn(task)
  end)
  task.run, task.redlatch, task.stream, task.forks = self, process.redlatch, name, 0
  task.random = new_random(self.plan.seed, name)
  return task
end

--- Starts `fn(task)` beside `parent`: in the same process, or in the one at `position`.
function Run:fork(parent, fn, position)
  parent.forks = parent.forks + 1
  local process = position and self:process(position) or parent.process
  local task = self:spawn(process, parent.stream .. "." .. parent.forks, fn)
  task.step = parent.step
  return task
end

--- Whether one of the task's clients has been closed, or is being closed.
function Run:closed(task)
  for _, client in pairs(task.clients or {}) do
    if self.closed_clients[client] then
      return true
    end
  end
  return false
end

function Run:close_client(process)
  self:spawn(process, "close", function(task)
    process.clients[1] = process.clients[1] ~= task.client and process.clients[1] or nil
    self.closed_clients[task.client], self.any_closed = true, true
    local since, frozen = self.world:now(), process:frozen()
    self.world:check(task.client:close() == true, "close returns true")
    self:check_time(task, since, frozen, 0, "close")
  end)
end

--- Checks that a call which began at `since`, when `process:frozen()` was `frozen`, has kept to `wait`.
function Run:check_time(task, since, frozen, wait, title)
  local took = self.world:now() - since - (task.process:frozen() - frozen)
  local limit = (wait + self.plan.client.io_timeout) * 1.01 + 0.02
  local promise = "a call returns within its wait plus io_timeout"
  self.world:check(took <= limit or task.process:frozen() > frozen, promise, "%s took %.3f s", title, took)
end

--- Checks that a call's `code` is nil, one of `...`, or one that any call can give.
function Run:expect(code, ...)
  for _, expected in ipairs { ... } do
    if code == expected then
      return
    end
  end
  local general = code == nil or OUTAGES[code] or code == "closed" or code == "overloaded"
  self.world:check(general, "a call gives only the codes that the manual names", "%s", code)
end

-- What holds for every call. A task sets `provokes` to the code that it is after.
local function judge(self, task, call, how, ...)
  local world, code = self.world, call.code
  local observed = task.observed
  call.target.process.last_caller, task.observed = task, nil
  if observed and how == "returned" and observed.method == call.method then
    local same = observed.code == code or observed.code == "lost" and ... == false
    world:check(same, "observe is told each call's code", "%s: %s for %s", call.title, observed.code, code)
  end
  if how == "raised" or not code or code == task.provokes then
    return
  end
  world:check(type((select(2, ...))) == "string", "a failure has a message", "%s", call.title)
  if OUTAGES[code] then
    local explained = self.disturbed or self.any_closed or call.target.process:frozen() > call.frozen
    explained = explained or code == "no_quorum" and self.plan.client.max_pending
    explained = explained or code == "unavailable" and select(2, ...):find "is suspended"
    explained = explained or code == "unavailable" and call.method == "update" and self.overridden
    world:check(explained, "an outage has a cause", "%s gave %s", call.title, code)
  elseif code == "closed" then
    world:check(self:closed(task), "only a closed client gives closed", "%s", call.title)
  elseif code == "overloaded" then
    world:check(self.plan.client.max_pending, "only a full client gives overloaded", "%s", call.title)
  end
end

local function each_feature(self, stage, ...)
  for _, name in ipairs(self.plan.features) do
    if features[name][stage] then
      features[name][stage](self.states[name], ...)
    end
  end
end

--- Tells the features of a fault that breaks an assumption, such as a loss of data.
function Run:upset(how)
  self.upsets = self.upsets + 1
  each_feature(self, "upset", how)
end

local function strike(self, planned, process, connection)
  local world, kind = self.world, faults[planned.name]
  if process.ending or self.settled then
    return
  end
  local fault = { run = self, seconds = planned.seconds, random = new_random(self.plan.seed, "fault", planned.id) }
  self.disturbed, self.abrupt = self.disturbed or not kind.gentle, self.abrupt or kind.abrupt
  self.struck = self.struck + 1
  world:log("FAULT", ("%s, %s"):format(planned.name, connection and connection.name or process.name))
  local ending = kind.start(fault, process, connection)
  if ending then
    self.lasting = self.lasting + 1
    world:after(planned.seconds, function()
      world:log("FAULT", ("%s, %s ends"):format(planned.name, connection and connection.name or process.name))
      ending()
      self.lasting = self.lasting - 1
    end)
  end
end

local function arm(self, planned, process)
  local network, left = process.network, planned.request
  local function spring(connection)
    if faults[planned.name].on_request then
      return strike(self, planned, process, connection)
    end
    self.world:after(planned.lag, function()
      strike(self, planned, process, connection)
    end)
  end
  -- A call that has begun to wait may have sent its request just now.
  left = left - (left > 0 and network.latest_at == self.world.time and 1 or 0)
  if left == 0 then
    return spring(planned.request > 0 and network.latest or nil)
  end
  network:trap(function(connection, request)
    -- Most of a greeting is passed over, or few faults would get beyond it.
    local short = #request < 50 and not request:find "SUBSCRIBE"
    left = left - ((not short or connection.random.chance(0.1)) and 1 or 0)
    if left == 0 then
      spring(connection)
    end
    return left == 0
  end)
end

local function on_wait(self, task)
  local step = task.step
  if step then
    step.waits = step.waits + 1
    for _, fault in ipairs(self.plan.faults) do
      if fault.step == step.id and fault.wait == step.waits then
        arm(self, fault, task.process)
      end
    end
  end
end

local function start_step(self, step)
  local action = features[step.feature].actions[step.action]
  local task = self:spawn(self:process(step.process), "step " .. step.id, function(task)
    action(task, self.states[step.feature])
  end)
  task.blocks, task.step = step.blocks, { id = step.id, waits = 0 }
end

local function collect_everywhere(self)
  for _, process in ipairs(self.world.processes) do
    process:collect()
  end
end

-- Runs `fn(task, feature, name)` for each feature, in the first process, and waits for it.
local function in_turn(self, stage, fn)
  for _, name in ipairs(self.plan.features) do
    if features[name][stage] then
      self
        :spawn(self:process(1), stage .. " " .. name, function(task)
          fn(task, features[name][stage], name)
        end)
        :join()
    end
  end
end

local function await_tasks(self, main)
  local world = self.world
  local function unfinished()
    local names = {}
    for _, task in pairs(world.tasks) do
      names[#names + 1] = task ~= main and task.name or nil
    end
    table.sort(names)
    return names[1] and table.concat(names, ", ")
  end
  local deadline = world:now() + TIME_TO_END
  while unfinished() do
    world:check(world:now() < deadline, "everyone is served once the faults stop", "%s still waits", unfinished())
    world:sleep(0.5)
    collect_everywhere(self)
  end
  collect_everywhere(self)
  collect_everywhere(self)
end

local function check_remains(self)
  local world = self.world
  for _, process in ipairs(world.processes) do
    for number = 1, process.ending and 0 or 3 do
      local client = process.clients and process.clients[number]
      local pending = client and process:peek(client, "stats").pending or 0
      world:check(pending == 0, "no operation outlives the calls", "%s has %d", process.name, pending)
    end
    if not process.ending then
      process:exit()
    end
  end
  for _, port in ipairs(show.sorted_keys(world.servers)) do
    local server = world.servers[port]
    for _, key in ipairs(server:keys()) do
      local may_stay = key:find "^redisson_lock_token:" or server:call("PTTL", key) ~= -1
      world:check(may_stay, "nothing stays in Redis without a reason", "%s has no TTL", key)
    end
  end
end

local function perform(self, world)
  local plan = self.plan
  self.world, world:server().replicas = world, 1
  world:server().listed_replicas = self.plan.lists_replica and 1 or nil
  function world.on_wait(task)
    on_wait(self, task)
  end
  function world.on_result(...)
    judge(self, ...)
  end
  in_turn(self, "setup", function(task, setup, name)
    self.states[name] = setup(task)
  end)

  for _, fault in ipairs(plan.faults) do
    if not fault.step then
      world:after(fault.at, function()
        arm(self, fault, self:process(fault.process))
      end)
    end
  end
  for _, step in ipairs(plan.steps) do
    world:after(step.at, function()
      start_step(self, step)
    end)
  end
  for at = COLLECT_EVERY, plan.seconds, COLLECT_EVERY do
    world:after(at, collect_everywhere, self)
  end
  world:sleep(plan.seconds + 1)
  self.settled = true
  while self.lasting > 0 do
    world:sleep(0.25)
  end
  world:log("", "the faults have stopped")

  await_tasks(self, world.task)
  -- What is undone in the background has had its time.
  world:sleep(2 * plan.client.io_timeout + 3)
  self.disturbed_earlier, self.disturbed = self.disturbed, false
  in_turn(self, "finish", function(task, finish, name)
    finish(task, self.states[name])
  end)
  world:sleep(1)
  check_remains(self)
end

--- Returns the world as the run left it, with `struck`, the number of faults. `options` are those of world.lua.
return function(plan, options)
  local self = setmetatable({ plan = plan, states = {}, processes = {}, closed_clients = {} }, Run)
  self.prefix, self.lasting, self.struck, self.upsets = plan.client.prefix or "", 0, 0, 0
  options = options or {}
  options.seed, options.latency = plan.seed, plan.latency
  local world = new_world(options):play(function(its_world)
    perform(self, its_world)
  end)
  world.struck = self.struck
  return world
end
