-- One process: a copy of the module with its own Lua state, clock and network.
--
-- `process.redlatch` is its module. That, and every object that comes from it, is a stand-in: a call on it is made by
-- the running task's coroutine in that process, and goes into the trace. Tables are copied, and functions called back.
local driver = require "sim_driver"
local new_network = require "spec.sim.network"
local new_random = require "spec.sim.random"
local reach = require "spec.sim.reach"
local show = require "spec.sim.show"
local support = require "spec.support.process"

local Process = {}
Process.__index = Process

local NEVER = 2 ^ 59
local MODULE = package.searchpath("sim_process", package.cpath)
local PACKAGE_PATH = ("@/?.lua;@/?/init.lua"):gsub("@", os.getenv "REDLATCH_SIM_PACKAGE" or "lua")
local AGENT = string.dump(assert(loadfile "spec/sim/agent.lua"))

local compiled = setmetatable({}, {
  __index = function(self, name)
    local path = package.searchpath(name, PACKAGE_PATH)
    self[name] = path and string.dump(assert(loadfile(path))) or false
    return self[name]
  end,
})

-- The loader knows a library by its file, so each process that is alive needs a file of its own.
local spare_copies = {}

local function take_copy()
  return table.remove(spare_copies) or support.write_file(support.temp_dir() .. "/copy.so", support.read_file(MODULE))
end

--- Its monotonic clock, in microseconds.
function Process:clock()
  return self.offset + self.world.time + math.floor(self.world.time * self.drift)
end

function Process:time_of(reading)
  return math.ceil((reading - self.offset) / (1 + self.drift)) + 1
end

function Process:guest(hook, ...)
  return self.native.call(self:clock(), hook, ...)
end

-- Threads

local function run_thread(due)
  local self = due.process
  if self.thread_due == due then
    self.thread_due = nil
    if self.pauses == 0 and not self.dead then
      self.native.run_thread(self:clock())
      self:review()
    end
  end
end

function Process:runs_lua()
  return self.pauses == 0 and self.stalls == 0 and not self.blocker and not self.ending
end

-- One turn of its event loop.
local function run_lua(self)
  self.turn_due = false
  if self:runs_lua() and self.signal then
    for _, ticket in ipairs(self:guest "finished") do
      table.insert(self.ready, self.waiting[ticket])
      self.waiting[ticket] = nil
    end
  end
  local ready = self.ready
  self.ready = {}
  for _, task in ipairs(ready) do
    if self:runs_lua() and not self.world.failure then
      task:resume()
    else
      table.insert(self.ready, task)
    end
  end
  self:review()
end

--- Schedules whatever has become ready.
function Process:review()
  if self.dead or self.pauses > 0 then
    return
  end
  local world = self.world
  local thread_at, signalled, sleeper_ready = self.native.status(self:clock(), self.signal)
  self.sleeper_ready = sleeper_ready
  if thread_at < NEVER then
    local time = math.max(self:time_of(thread_at), world.time)
    if not self.thread_due or time < self.thread_due.time then
      self.thread_due = { process = self, time = time }
      world:at(time + self.random.integer(5, 60), run_thread, self.thread_due)
    end
  end
  if (signalled or self.ready[1]) and not self.turn_due and self:runs_lua() then
    self.turn_due = true
    world:at(world.time + self.random.integer(5, 60), run_lua, self)
  end
end

function Process:receive(connection, news, bytes)
  if not self.dead then
    self.heard_at = bytes and self.world:now() or self.heard_at
    self.native.receive(self:clock(), connection, news, bytes)
    self:review()
  end
end

local function nothing() end

-- The rest of the world runs inside a blocking call. So only one such call is made at a time.
local function sleep_blocked(self, reading)
  local world, task = self.world, self.blocker
  local time = reading < NEVER and self:time_of(reading) or NEVER
  local function over()
    return self.dead or world.failure or world.over
  end
  if not over() then
    if time < NEVER then
      world:at(time, nothing)
    end
    self:review()
    world:run_until(function()
      return over() or self.pauses == 0 and (self.sleeper_ready or self.interrupted or world.time >= time)
    end)
  end
  if over() then
    self.dead, self.offset = true, self.offset + (time < NEVER and math.max(reading - self:clock(), 0) or 0)
  end
  local interrupted = task and (self.interrupted or self.dead and time == NEVER)
  if interrupted then
    task.interrupted = true
    self:guest("interrupt", task.id)
  end
  self.interrupted = false
  return self:clock(), not interrupted
end

local function set_blocker(self, task)
  if task or self.blocker then
    self.blocker, self.world.blocked = task, task and self
    self:count_frozen()
  end
end

-- Calls

local function outcome(ok, ...)
  return ok and "returned" or "raised", ...
end

local function conclude(how, ...)
  if how == "raised" then
    error((...), 0)
  end
  return ...
end

local function await_turn(self, task)
  if not self:runs_lua() then
    table.insert(self.ready, task)
    coroutine.yield()
  end
end

local follow

local function resume(self, task, ...)
  await_turn(self, task)
  local blocks = task.blocks and not self.world.blocked
  set_blocker(self, blocks and task or nil)
  return follow(self, task, self:guest("resume", task.id, blocks and "block" or task.mode or "yield", ...))
end

function follow(self, task, what, ...)
  set_blocker(self, nil)
  self:review()
  if task.outside and self.world.failure then
    error(self.world:report(), 0)
  elseif task.interrupted or self.dead then
    self.world:after(0, task.cut, task)
    coroutine.yield()
  elseif what == "callback" then
    return resume(self, task, outcome(pcall(self.callbacks[...], select(2, ...))))
  elseif what == "wait" then
    self.waiting[...], self.signal = task, select(2, ...)
    self:review()
    self.world.on_wait(task)
    coroutine.yield()
    return resume(self, task)
  elseif what == "sleep" then
    self.world.on_wait(task)
    self.world:sleep(...)
    return resume(self, task)
  end
  return what, ...
end

local function report(self, task, call, how, ...)
  local world, made = self.world, ...
  if type(made) == "table" and rawget(made, "fresh") and type(call.first) == "string" and made.sort ~= "hold" then
    made.label = ("%s(%s)"):format(call.method or made.sort, show.value(call.first))
  end
  if not world.quiet then
    local text = (how == "raised" and "raises " or "") .. show.list(...)
    local at_once = call.line and world.lines[#world.lines] == call.line and world:now() == call.since
    world:record(text)
    if at_once then
      world.lines[#world.lines] = call.line .. " -> " .. text
    elseif call.line then
      table.insert(world.lines, ("%10.6f  %-8s %s -> %s"):format(world:now(), task.name, call.title, text))
    end
  end
  call.code = how == "returned" and not made and select(3, ...) or nil
  reach.note_code(call.code)
  world.on_result(task, call, how, ...)
  return conclude(how, ...)
end

local function invoke(target, method, ...)
  local self = target.process
  local world = self.world
  local task = world:current()
  assert(not target.gone, "the object has been dropped, or its process has ended")
  if not task.processes[self] then
    task.processes[self], task.processes[#task.processes + 1] = {}, self
  end
  if not self.in_callback then
    await_turn(self, task)
  end
  local call = { target = target, method = method, first = ..., since = world:now(), frozen = self:frozen() }
  world.calls, call.title = world.calls + 1, target.label .. (method and ":" .. method or "")
  if not world.quiet then
    world:log(task.name, ("%s(%s)"):format(call.title, show.list(...)))
    call.line = world.lines and world.lines[#world.lines]
    reach.note_call(method and target.sort .. ":" .. method or target.label, ...)
  end
  if self.in_callback then
    return report(self, task, call, self:guest("call_here", target, method, ...))
  end
  return report(self, task, call, resume(self, task, "call", target, method, ...))
end

local methods = setmetatable({}, {
  __index = function(self, name)
    self[name] = function(target, ...)
      return invoke(target, name, ...)
    end
    return self[name]
  end,
})

-- A stand-in has the fields `process`, `number`, `sort`, `label`, `fresh` and `gone`. Any other is its object's.
local Object = {
  __index = function(target, name)
    local known = not target.gone and target.process.methods
    if not known or known[target.sort .. name] then
      return methods[name]
    end
    local is_method, value = target.process:guest("field", target, name)
    known[target.sort .. name] = is_method and target.sort ~= "table"
    return is_method and methods[name] or value
  end,
  __call = function(target, ...)
    return invoke(target, nil, ...)
  end,
}

--- Calls a method that does no I/O, outside the trace and whatever state the process is in.
function Process:peek(target, method, ...)
  local results = table.pack(self:guest("call_here", target, method, ...))
  self:review()
  return conclude(table.unpack(results, 1, results.n))
end

--- Objects are dropped when the task that got them ends, unless they are kept.
function Process.keep(_, object)
  object.fresh = false
  return object
end

--- Lets the collector have these objects.
function Process:drop(objects)
  local numbers = {}
  for _, object in ipairs(objects) do
    numbers[#numbers + 1] = not object.gone and object.number or nil
    object.gone, self.objects[object.number] = true, nil
  end
  if not self.ending then
    self:guest("forget", numbers)
  end
end

function Process:end_task(task, closing)
  local dropped = {}
  for _, object in ipairs(task.processes[self]) do
    dropped[#dropped + 1] = object.fresh and not self.keeps_all and object or nil
  end
  self:drop(dropped)
  if not self.ending then
    self:guest("end_task", task.id, closing)
    self:review()
  end
end

--- A full collection. There are no others.
function Process:collect()
  if self:runs_lua() then
    self:guest "collect"
    self:review()
  end
end

--- A module of the package, as that process has it.
function Process:require(name)
  local module = self:guest("require", name)
  for field, value in pairs(module) do
    if getmetatable(value) == Object then
      self:keep(value).label = name .. "." .. field
    end
  end
  return module
end

--- A client of the first server, unless `options` has a url. It is kept.
function Process:client(options)
  local all = { url = self.world:server().url }
  for name, value in pairs(options or {}) do
    all[name] = value
  end
  return self:keep(assert(self.redlatch.new(all)))
end

local function make_hooks(self)
  local hooks, world = {}, self.world

  function hooks.export(value)
    if getmetatable(value) == Object then
      return value.process == self and value.number or 0
    end
    local number = -world:tick()
    self.callbacks[number] = value
    return number
  end

  function hooks.import(number, sort)
    if not self.objects[number] then
      sort, world.last_object = sort:gsub("^redlatch[. ]", ""), world.last_object + 1
      local object = { process = self, number = number, sort = sort, fresh = true, gone = false }
      object.label = sort .. (sort == "function" and "" or world.last_object)
      self.objects[number] = setmetatable(object, Object)
      table.insert(world.task and world.task.processes[self] or {}, object)
    end
    return self.objects[number]
  end

  function hooks.callback(number, ...)
    local outer = self.in_callback
    self.in_callback = true
    local results = table.pack(pcall(self.callbacks[number], ...))
    self.in_callback = outer
    return outcome(table.unpack(results, 1, results.n))
  end

  function hooks.compiled(name)
    return compiled[name]
  end

  function hooks.transmit(what, connection, detail)
    if not self.dead then
      self.network[what](self.network, connection, detail)
    end
  end

  function hooks.sleep(reading)
    local in_callback = self.in_callback
    self.in_callback = false
    local now, undisturbed = sleep_blocked(self, reading)
    self.in_callback = in_callback
    return now, undisturbed
  end

  return hooks
end

-- Faults

--- For how many seconds in all its event loop could not run.
function Process:frozen()
  return self.frozen_for + (self.frozen_since and self.world:now() - self.frozen_since or 0)
end

function Process:count_frozen()
  self.frozen_for, self.frozen_since = self:frozen(), not self:runs_lua() and self.world:now()
end

local function halt(self, counter)
  self[counter] = self[counter] + 1
  self:count_frozen()
  return function()
    self[counter] = self[counter] - 1
    self:count_frozen()
    self:review()
  end
end

--- Stops all of it, as SIGSTOP does, until the function that this returns is called.
function Process:pause()
  return halt(self, "pauses")
end

--- The same for its Lua alone, as when other code is busy. The background thread goes on.
function Process:stall()
  return halt(self, "stalls")
end

--- Its tasks that have not ended, oldest first.
function Process:tasks()
  local list = {}
  for _, task in pairs(self.world.tasks) do
    list[#list + 1] = task.process == self and task or nil
  end
  table.sort(list, function(a, b)
    return a.id < b.id
  end)
  return list
end

--- Starts a task that ends with this process.
function Process:spawn(fn)
  local task = self.world:spawn(fn)
  task.process, task.name = self, self.name .. "." .. task.name
  return task
end

local function end_tasks(self)
  self.ending = true
  for _, object in pairs(self.objects) do
    object.gone = true
  end
  for _, task in ipairs(self:tasks()) do
    task:cut()
  end
end

--- As SIGKILL. With `silently`, as when its machine vanishes: Redis sees no connection close.
function Process:kill(silently)
  end_tasks(self)
  for id = 1, silently and 0 or #self.network.all do
    self.network:close(id)
  end
  self.dead = true
end

--- Closes its Lua state, as the end of a program does. That blocks, and holds up any call that is blocking.
function Process:exit()
  local world, blocked = self.world, self.world.blocked
  end_tasks(self)
  world.blocked = self
  local blocks, descriptors = self.native.close(self:clock())
  world.blocked, self.dead, self.native = blocked, true, nil
  driver.unload(self.library)
  table.insert(spare_copies, self.copy)
  world:check(blocks == 0, "nothing is left on the heap", "%s left %d blocks", self.name, blocks)
  world:check(descriptors == 0, "no descriptor is left open", "%s left %d", self.name, descriptors)
end

function Process:dispose()
  if self.native then
    self.dead = true
    self:exit()
  end
end

--- Options: `drift`, by which its clock runs fast, as a fraction; `offset`, its reading at the start, in microseconds;
--- and `keeps_all`, to drop no object by itself.
return function(world, number, options)
  local self = setmetatable({ world = world, name = "p" .. number, drift = options.drift or 0 }, Process)
  self.random, self.keeps_all = new_random(world.seed, self.name), options.keeps_all
  self.offset = options.offset or self.random.integer(1000000, 1000000000)
  self.pauses, self.stalls, self.frozen_for, self.heard_at = 0, 0, 0, -1
  self.objects, self.callbacks, self.waiting, self.ready, self.methods = {}, {}, {}, {}, {}
  self.network, self.copy = new_network(self), take_copy()
  self.library, self.native = driver.load(self.copy)
  local wall_offset = world.epoch - self.offset + self.random.integer(-5000000, 5000000)
  self.native.open(self:clock(), make_hooks(self), AGENT, 1000 + number, self.random.bits(), wall_offset)
  self:guest "start"
  reach.note_call "redlatch.use_host"
  self.redlatch = self:require "redlatch"
  return self
end
