-- One run: virtual time, the events that are due, the tasks that wait for them, and the trace.
--
-- `world.time` is in microseconds from the start of the run. Every method takes and gives seconds.
local driver = require "sim_driver"
local new_process = require "spec.sim.process"
local new_random = require "spec.sim.random"
local new_server = require "spec.sim.server"

local World, Task = {}, {}
World.__index, Task.__index = World, Task

local FIRST_PORT, EPOCH = 6379, 1800000000
local REPORTED_LINES = 40
local STOP = setmetatable({}, { __name = "the run has ended" })

local function microseconds(seconds)
  assert(seconds >= 0, "a time must not be negative")
  return math.ceil(seconds * 1e6 - 1e-3)
end

--- For whoever wants to know when a task begins to wait inside a call, and what each call gave.
function World.on_wait(_) end
function World.on_result(_, _, _) end

function World:now()
  return self.time / 1e6
end

--- A number that is higher at each call: the order of things that happen at one time.
function World:tick()
  self.ticks = self.ticks + 1
  return self.ticks
end

--- Calls `fn(argument)` at `time`, in microseconds.
function World:at(time, fn, argument)
  local tick = self.ticks + 1
  self.ticks, self.functions[tick], self.arguments[tick] = tick, fn, argument
  self.agenda:push(time > self.time and time or self.time, tick)
end

function World:after(seconds, fn, argument)
  self:at(self.time + microseconds(seconds), fn, argument)
end

function World:record(text)
  self.hash = driver.hash(self.hash + self.time, text)
end

--- Adds a line to the trace.
function World:log(who, text)
  self:record(text)
  if self.lines then
    self.lines[#self.lines + 1] = ("%10.6f  %-8s %s"):format(self:now(), who, text)
  end
end

--- Ends the run. `promise` names what was broken, in words that are the same in every run that breaks it.
function World:fail(promise, detail, ...)
  if not self.failure then
    self.failure = { promise = promise, detail = detail and detail:format(...) or "" }
    self:log("BROKEN", promise .. ": " .. self.failure.detail)
  end
  error(STOP)
end

function World:check(holds, ...)
  return holds or self:fail(...)
end

local function explain(message)
  return message == STOP and STOP or { raised = message, traceback = debug.traceback(tostring(message), 2) }
end

--- Calls `fn`, and makes an error in it the run's failure.
function World:protect(fn, ...)
  local ok, problem = xpcall(fn, explain, ...)
  if not ok and problem ~= STOP and not self.failure then
    self.failure = { promise = "no error is raised", detail = problem.traceback, raised = problem.raised }
  end
end

local function run_events(self, done)
  local agenda, functions, arguments = self.agenda, self.functions, self.arguments
  while not (self.failure or done()) do
    local time, tick = agenda:pop()
    local fn = functions[tick] or self:fail("every call returns", "nothing is left to happen")
    local argument = arguments[tick]
    self.time, self.task, functions[tick], arguments[tick] = time, nil, nil, nil
    fn(argument)
  end
end

--- Runs events until `done()` or a failure. A blocking call runs this inside the event that made the call.
function World:run_until(done)
  local task = self.task
  self:protect(run_events, self, done)
  self.task = task
end

--- Goes on with a task that is suspended.
function Task:resume()
  local world, outer = self.world, self.world.task
  if not self.ended then
    world.task = self
    assert(coroutine.resume(self.thread))
    world.task = outer
  end
end

local function conclude(self, closing)
  self.ended, self.world.tasks[self.id] = true, nil
  for _, process in ipairs(self.processes) do
    process:end_task(self, closing)
  end
  for _, fn in ipairs(self.deferred) do
    self.world:protect(fn)
  end
end

--- Calls `fn` when the task ends, also if it is cut short.
function Task:defer(fn)
  self.deferred[#self.deferred + 1] = fn
end

--- Ends a suspended task where it stands. Its coroutines in the processes are closed, or else only dropped.
function Task:cut(closing)
  if not self.ended then
    self.was_cut = true
    conclude(self, closing)
  end
end

--- Waits for the task's end, and returns what its function returned.
function Task:join()
  local waiter = self.world.task
  if not self.ended then
    self:defer(function()
      self.world:after(0, Task.resume, waiter)
    end)
    coroutine.yield()
  end
  return table.unpack(self.results or {}, 1, self.results and self.results.n or 0)
end

local function new_task(world, name)
  world.last_task = world.last_task + 1
  local task = { world = world, id = world.last_task, name = name or "t" .. world.last_task }
  task.processes, task.deferred = {}, {}
  return setmetatable(task, Task)
end

--- The running task. Code outside every task counts as one for each of its coroutines, and its calls block.
function World:current()
  local thread = coroutine.running()
  if not (self.task or self.outsiders[thread]) then
    self.outsiders[thread] = new_task(self)
    self.outsiders[thread].blocks, self.outsiders[thread].outside = true, true
  end
  return self.task or self.outsiders[thread]
end

--- Starts `fn(task)` as a task, once the running one waits. In each process that it calls, it is one coroutine.
function World:spawn(fn, name)
  local task = new_task(self, name)
  self.tasks[task.id] = task
  task.thread = coroutine.create(function()
    self:protect(function()
      task.results = table.pack(fn(task))
    end)
    if not task.ended then
      conclude(task)
    end
  end)
  self:after(0, Task.resume, task)
  return task
end

--- Suspends the running task. Outside every task, it runs the world for that long.
function World:sleep(seconds)
  if self.task then
    self:after(seconds, Task.resume, self.task)
    return coroutine.yield()
  end
  local over = false
  self:after(seconds, function()
    over = true
  end)
  self:run_until(function()
    return over
  end)
  assert(over or error(self:report(), 0))
end

--- Sleeps until `condition()` gives a value, and returns that; or nil after `seconds`.
function World:poll(condition, seconds, interval)
  local deadline, value = self:now() + seconds, condition()
  while not value and self:now() < deadline do
    self:sleep(interval or 0.005)
    value = condition()
  end
  return value
end

--- Starts a process. See process.lua for the options.
function World:process(options)
  local process = new_process(self, #self.processes + 1, options or {})
  self.processes[#self.processes + 1] = process
  return process
end

--- The first server, or another one. Each is empty when it is first asked for. With command-line `arguments` it serves
--- this run alone, and so may be changed in any way.
function World:server(number, arguments)
  local port = FIRST_PORT + (number or 1) - 1
  self.servers[port] = self.servers[port] or new_server(self, port, arguments)
  return self.servers[port]
end

--- Runs a command on the first server, outside every client and in no time.
function World:redis(...)
  return self:server():call(...)
end

function World:close()
  self.over = true
  for _, process in ipairs(self.processes) do
    self:protect(process.dispose, process)
  end
  for _, server in pairs(self.servers) do
    server:dispose()
    for _, former in ipairs(server.formers) do
      former:dispose()
    end
  end
end

--- Runs `main(world)` as a task, and closes the world. What is left to read is `failure`, `hash` and `lines`.
function World:play(main)
  local task = self:spawn(function()
    main(self)
    self.over = true
  end, "main")
  self:run_until(function()
    return task.ended
  end)
  self:close()
  return self
end

--- The failure, with the end of the trace.
function World:report()
  local failure, lines = self.failure, self.lines or {}
  local raised = type(failure.raised) == "table" and failure.raised.message
  local ending = table.concat(lines, "\n", math.max(#lines - REPORTED_LINES, 1))
  return ("%s\n%s\n%s"):format(raised or failure.promise, failure.detail, ending)
end

--- Options: `seed`, `latency` (the usual seconds each way), `trace` (a list for the lines), `wire` (with the requests)
--- and `quiet` (leave calls out of the trace, for a crowd).
return function(options)
  local self = setmetatable({ seed = options.seed or 1, latency = options.latency or 0.0001 }, World)
  self.lines, self.wire, self.quiet = options.trace, options.wire, options.quiet
  self.time, self.ticks, self.hash, self.calls, self.last_task, self.last_object = 0, 0, 0, 0, 0, 0
  self.agenda, self.functions, self.arguments = driver.agenda(), {}, {}
  self.tasks, self.outsiders, self.processes, self.servers, self.relays = {}, {}, {}, {}, {}
  self.random = new_random(self.seed, "world")
  self.epoch = EPOCH * 1000000 + self.random.integer(0, 100000000)
  return self
end
