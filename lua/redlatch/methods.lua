--- Turns the C module's starters into methods: C starts an operation, and the host waits for it here.
local check = require("redlatch.check")
local core = require("redlatch.core")
local host = require("redlatch.host")

local place, wait, resume, PENDING = host.place, host.wait, core.resume, core.pending
local types = core.types

core.set_wrapper_source(debug.getinfo(1, "S").source)

--- A blocking caller has its results at once.
---@param ... any the results, or PENDING, the operation and its ticket
---@return any ...
local function finish(...)
  if ... ~= PENDING then
    return ...
  end
  local _, operation, ticket = ...
  wait(operation, ticket)
  return finish(resume(operation, ticket))
end

---@param start function
---@return function
local function waiting(start)
  return function(...)
    return finish(start(place(), ...))
  end
end

local conclude = waiting(core.conclude)

--- Skips the count and options that come before the function.
---@param hold redlatch.Hold
---@param fn any
---@return boolean ok
---@return any ...
local function run_body(hold, fn, ...)
  if type(fn) == "function" then
    return pcall(fn, hold, ...)
  end
  return run_body(hold, ...)
end

---@param hold redlatch.Hold
---@param ok boolean
---@return boolean? valid
---@return any ...
local function end_body(hold, ok, ...)
  local _, message, code = conclude(hold)
  if not ok then
    error((...), 0)
  elseif code == "lost" then
    return false, message, code
  elseif code then
    return nil, message, "unknown"
  end
  return true, ...
end

---@param start function
---@return function
local function scoped(start)
  return function(self, ...)
    local hold, message, code = finish(start(place(), self, ...))
    if not hold then
      return nil, message, code
    end
    return end_body(hold, run_body(hold, ...))
  end
end

local store = waiting(core.store)

--- Raises at the line that called the method, past the frames of observe.lua and Lua 5.1's for tail calls.
---@param message string
local function blame_caller(message)
  local level, frame = 3, debug.getinfo(3, "S")
  while frame and (frame.what == "tail" or frame.source:find("redlatch/observe%.lua$")) do
    level, frame = level + 1, debug.getinfo(level + 1, "S")
  end
  error(message, level)
end

---@param hold redlatch.Hold
---@param ok boolean
---@param value any
---@param message any
---@return string? value
---@return any ran_or_message
---@return redlatch.Code? code
local function end_run(hold, ok, value, message)
  local committed, doubt, doubt_code = core.committed(hold)
  if ok and committed then
    return committed, true
  elseif ok and doubt then
    return nil, doubt, doubt_code
  end
  local kept = ok and core.kept_form(value)
  if kept then
    local stored, failure, code = store(hold, kept)
    if stored then
      return kept, true
    end
    return nil, failure, code == "not_owner" and "lost" or code
  end
  conclude(hold)
  if not ok then
    error(value, 0)
  elseif value then
    local got = type(value) == "string" and "a longer one" or type(value)
    blame_caller("once:run: fn must return a string of up to 16 MiB, or nil and a message, got " .. got)
  end
  return nil, message or "fn returned no value", "failed"
end

---@param start function
---@return function
local function computed(start)
  return function(self, ...)
    local found, message, code = finish(start(place(), self, ...))
    if not found then
      return nil, message, code
    elseif type(found) == "string" then
      return found, false
    end
    return end_run(found, run_body(found, ...))
  end
end

---@param turn redlatch.Turn
---@param ok boolean
---@param value any
---@return true? written
---@return any ...
local function end_update(turn, ok, value, ...)
  if not ok then
    turn:abandon()
    error(value, 0)
  end
  local written, message, code = turn:submit(value)
  if not written then
    return nil, message, code
  end
  return true, ...
end

---@param start function
---@return function
local function updating(start)
  return function(self, ...)
    local turn, value, code = finish(start(place(), self, ...))
    if not turn then
      return nil, value, code
    end
    return end_update(turn, turn:apply(value, ...))
  end
end

--- By each iterator's title, so that observe.lua can wrap them.
---@type table<string, function>
local page_readers = {}

--- An iterator over the pages that `start` reads, each a list, the next cursor, and perhaps a list of second values.
---@param start function
---@param title string
---@return function
local function paged(start, title)
  page_readers[title] = waiting(start)
  return function(self, options)
    local page, seconds, at, cursor = {}, nil, 0, nil
    return function()
      while at == #page and cursor ~= "0" do
        local items, next_cursor, code = page_readers[title](self, cursor or "0", options)
        if not items then
          error(title .. ": " .. next_cursor .. " (" .. code .. ")", 2)
        end
        page, seconds, at, cursor = items, code, 0, next_cursor
      end
      if at < #page then
        at = at + 1
        if seconds then
          return page[at], seconds[at]
        end
        return page[at]
      end
    end
  end
end

---@param method function
---@return function
local function plain(method)
  return method
end

-- By the tables that csrc/binding/types.c sorts a type's functions into.
local wrappers = {
  methods = plain,
  starters = waiting,
  scoped = scoped,
  computed = computed,
  updating = updating,
  paged = paged,
}

for type_name, class in pairs(types) do
  local index = {}
  for sort, wrap in pairs(wrappers) do
    for name, start in pairs(class[sort] or {}) do
      index[name] = wrap(start, type_name .. ":" .. name)
    end
  end
  class.metatable.__index = index
end

local run_script = types.script.starters.run
for _, class in ipairs({ types.client, types.hold }) do
  local compile = class.methods.script
  function class.metatable.__index.script(self, ...)
    local script = compile(self, ...)
    return function(...)
      -- Naming self keeps a hold from being collected while its script is in use.
      return finish(run_script(self and place(), script, ...))
    end
  end
end

local release = waiting(types.hold.starters.release)
function types.hold.metatable.__close(hold)
  release(hold)
end

local call_on, check_presence = waiting(core.call_on), waiting(core.check_presence)
function types.client.metatable.__index.check(client)
  return check(client, core.describe_setup, call_on, check_presence)
end

local methods = { new = waiting(core.new), page_readers = page_readers }

---@param seconds number
---@return true? slept
---@return string? message
---@return redlatch.Code? code
function methods.sleep(seconds)
  if not host.sleep(core.check_sleep(seconds)) then
    return nil, "redlatch.sleep cannot yield here", "cannot_yield"
  end
  return true
end

return methods
