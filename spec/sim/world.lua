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
local STOP = setmetatable({}, { __name = "the run has ended" })

local function microseconds(seconds)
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

--- Starts `fn(task)` as a task, once the running one waits. In each process that it calls, it is one coroutine.
function World:spawn(fn, name)
  self.last_task = self.last_task + 1
  local task = setmetatable({ world = self, id = self.last_task, processes = {}, deferred = {} }, Task)
  task.name, self.tasks[task.id] = name or "t" .. task.id, task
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

--- Suspends the running task.
function World:sleep(seconds)
  self:after(seconds, Task.resume, self.task)
  coroutine.yield()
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

--- The first server, or another one. Each is empty when it is first asked for.
function World:server(number)
  local port = FIRST_PORT + (number or 1) - 1
  self.servers[port] = self.servers[port] or new_server(self, port)
  return self.servers[port]
end

--- Runs a command on the first server, outside every client and in no time.
function World:redis(...)
  return self:server():call(...)
end

local function close(self)
  self.over = true
  for _, process in ipairs(self.processes) do
    self:protect(process.dispose, process)
  end
  for _, server in pairs(self.servers) do
    server:dispose()
  end
end

--- Runs `main(world)` as a task, and returns the world as that left it: see `failure`, `hash` and `lines`.
--- Options: `seed`, `latency` (the usual seconds each way), `trace` (a list for the lines), `wire` (with the requests)
--- and `quiet` (leave calls out of the trace, for a crowd).
return function(options, main)
  local self = setmetatable({
    seed = options.seed or 1,
    latency = options.latency or 0.0001,
    lines = options.trace,
    wire = options.wire,
    quiet = options.quiet,
    time = 0,
    ticks = 0,
    hash = 0,
    calls = 0,
    last_task = 0,
    last_object = 0,
    agenda = driver.agenda(),
    functions = {},
    arguments = {},
    tasks = {},
    processes = {},
    servers = {},
  }, World)
  self.random = new_random(self.seed, "world")
  self.epoch = EPOCH * 1000000 + self.random.integer(0, 100000000)
  local task = self:spawn(function()
    main(self)
    self.over = true
  end, "main")
  self:run_until(function()
    return task.ended
  end)
  close(self)
  return self
end
