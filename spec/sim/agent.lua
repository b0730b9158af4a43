-- Runs inside a simulated process, and makes the calls that process.lua asks for. Each task of the simulator has a
-- coroutine here. That yields what became of the call: "returned", "raised", "wait", "sleep" or "callback".
local call_driver, open_core = ...

local hooks = {}
local objects, numbers, last_number = {}, {}, 0
local threads = {}
local mode, signal = "yield", nil

-- The package's files are compiled once, by the simulator.
package.preload["redlatch.core"] = open_core
package.searchers[2] = function(name)
  local code = call_driver("compiled", name)
  return code and load(code)
end
package.searchers[3], package.searchers[4] = nil, nil

local function perform(target, method, ...)
  if method then
    return target[method](target, ...)
  end
  return target(...)
end

local function outcome(ok, ...)
  return ok and "returned" or "raised", ...
end

-- Makes calls until it is given the outcome of the callback that it is inside.
local function serve(order, ...)
  if order == "call" then
    return serve(coroutine.yield(outcome(pcall(perform, ...))))
  end
  return order, ...
end

local function conclude(how, ...)
  if how == "raised" then
    error((...), 0)
  end
  return ...
end

function hooks.export(value)
  if not numbers[value] then
    last_number = last_number + 1
    objects[last_number], numbers[value] = value, last_number
  end
  local metatable = getmetatable(value)
  return numbers[value], type(metatable) == "string" and metatable or type(value)
end

-- A negative number is one of the simulator's functions.
function hooks.import(number)
  return objects[number]
    or number < 0 and function(...)
      if coroutine.isyieldable() then
        return conclude(serve(coroutine.yield("callback", number, ...)))
      end
      return conclude(call_driver("callback", number, ...))
    end
    or nil
end

function hooks.forget(list)
  for _, number in ipairs(list) do
    numbers[objects[number]], objects[number] = nil, nil
  end
end

function hooks.resume(task, its_mode, ...)
  mode, threads[task] = its_mode, threads[task] or coroutine.create(serve)
  return select(2, assert(coroutine.resume(threads[task], ...)))
end

--- A call by whoever is running: the caller of a callback that cannot yield, or else nobody in particular.
function hooks.call_here(...)
  return outcome(pcall(perform, ...))
end

--- Whether the field is a method, and else its value.
function hooks.field(object, name)
  local value = type(object) ~= "function" and object[name] or nil
  if type(value) == "function" then
    return true
  end
  return false, value
end

function hooks.end_task(task, closing)
  if closing and threads[task] then
    coroutine.close(threads[task])
  end
  threads[task] = nil
end

--- As Ctrl-C does in the standard interpreter. The module then runs an empty chunk, to give the hook its chance.
function hooks.interrupt(task)
  debug.sethook(threads[task], function()
    if debug.getinfo(2, "S").what == "main" then
      debug.sethook()
      error("interrupted!", 0)
    end
  end, "", 1)
end

function hooks.finished()
  return signal.finished()
end

function hooks.collect()
  collectgarbage()
end

--- Returns a table with a reference to each function of the module `name`, and its other values.
function hooks.require(name)
  return (require(name))
end

--- The names of every type's methods, as "type:method".
function hooks.methods()
  local names = {}
  for type_name, class in pairs(require("redlatch.core").types) do
    for name in pairs(class.metatable.__index) do
      names[#names + 1] = type_name .. ":" .. name
    end
  end
  return names
end

function hooks.start()
  require("redlatch").use_host {
    name = "simulator",
    mode = function()
      return mode
    end,
    wait = function(ticket, its_signal)
      signal = its_signal
      coroutine.yield("wait", ticket, (signal.descriptor()))
    end,
    sleep = function(seconds)
      coroutine.yield("sleep", seconds)
    end,
  }
end

return hooks
