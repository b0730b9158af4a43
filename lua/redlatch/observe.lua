--- The client option `observe`. docs/metrics.md is the reference.
---
--- The methods are wrapped only once a client asks for it. An observed client, and each handle and hold that comes from
--- it, carries a subject as its user value, so the observer lives exactly as long as they do.
local core = require("redlatch.core")
local page_readers = require("redlatch.methods").page_readers

local now = core.now
local get_value = debug.getuservalue or debug.getfenv
local set_value = debug.setuservalue or debug.setfenv

---@class redlatch.Subject
---@field observer fun(event: redlatch.Observation)
---@field kind string
---@field name string

local NO_IO = { stats = true, hold_count = true }

---@param object any
---@return redlatch.Subject?
local function subject_of(object)
  local value = type(object) == "userdata" and get_value(object)
  return type(value) == "table" and rawget(value, core) and value or nil
end

---@param observer function
---@param kind string
---@param name string
---@return redlatch.Subject
local function new_subject(observer, kind, name)
  return { [core] = true, observer = observer, kind = kind, name = name }
end

---@param object any
---@param subject redlatch.Subject
local function adopt(object, subject)
  if type(object) == "userdata" and object ~= core.null then
    set_value(object, subject)
  end
end

local observing = false

--- The callback of gsub cannot yield, so no other coroutine finds `observing` set.
---@param subject redlatch.Subject
---@param event redlatch.Observation
local function tell(subject, event)
  if observing then
    return
  end
  observing = true
  local returned, message = pcall(string.gsub, ".", ".", function()
    subject.observer(event)
  end)
  observing = false
  if not returned and core.follows_requests() then
    ngx.log(ngx.ERR, "redlatch: observe raised: ", tostring(message))
  end
end

--- Ends the event with the results of its call, and returns those.
---@param subject redlatch.Subject
---@param event redlatch.Observation its `seconds` are still the time at which the call began
---@return any ...
local function conclude(subject, event, ...)
  local result, _, code = ...
  event.code, event.seconds = not result and code or nil, now() - event.seconds
  adopt(result, subject)
  tell(subject, event)
  return ...
end

---@param subject redlatch.Subject
---@param method string
---@param name? any in place of the subject's
---@return redlatch.Observation
local function begin(subject, method, name)
  return { kind = subject.kind, name = name or subject.name, method = method, seconds = now() }
end

--- Keeps the caller's frame on the stack, where an error looks for the line to blame.
---@return any ...
local function pass(...)
  return ...
end

--- Replaces the first function among the arguments.
---@param wrap fun(fn: function): function
---@return any ...
local function with_body(wrap, ...)
  local arguments, count = { ... }, select("#", ...)
  for at = 1, count do
    if type(arguments[at]) == "function" then
      arguments[at] = wrap(arguments[at])
      break
    end
  end
  return (table.unpack or unpack)(arguments, 1, count)
end

---@alias redlatch.Watch fun(subject: redlatch.Subject, name: string, method: function, self: userdata, ...): ...

--- By the tables that csrc/binding/types.c sorts a type's functions into.
---@type table<string, redlatch.Watch>
local watch = {}

function watch.starters(subject, name, method, self, ...)
  local command = subject.kind == "client" and name == "call" and type((...)) == "string" and (...):upper() or nil
  return conclude(subject, begin(subject, name, command), method(self, ...))
end

function watch.scoped(subject, name, method, self, ...)
  local event = begin(subject, name)
  local function leave(entered, returned, ...)
    event.held = now() - entered
    if not returned then
      conclude(subject, event, nil, nil, "failed")
      error((...), 0)
    end
    return ...
  end
  local function timed(fn)
    return function(hold, ...)
      adopt(hold, subject)
      return leave(now(), pcall(fn, hold, ...))
    end
  end
  return conclude(subject, event, method(self, with_body(timed, ...)))
end

watch.computed, watch.updating = watch.scoped, watch.scoped

--- These do no I/O, but make what does: a handle, or a script's function.
function watch.methods(subject, name, method, self, ...)
  local made = method(self, ...)
  if type(made) == "function" then
    return function(...)
      return conclude(subject, begin(subject, name), made(...))
    end
  elseif type(made) == "userdata" then
    adopt(made, subject.kind == "client" and new_subject(subject.observer, name:match("^_?(.*)"), (...)) or subject)
  end
  return made
end

---@param how redlatch.Watch
---@param name string
---@param method function
---@return function
local function watched(how, name, method)
  return function(self, ...)
    local subject = subject_of(self)
    if subject then
      return pass(how(subject, name, method, self, ...))
    end
    return pass(method(self, ...))
  end
end

local function wrap_methods()
  for type_name, class in pairs(core.types) do
    local index = class.metatable.__index
    for sort, how in pairs(watch) do
      for name in pairs(class[sort] or {}) do
        local makes = name == "script" or type_name == "rwlock" or type_name == "client" and name ~= "id"
        if index[name] and not NO_IO[name] and (sort ~= "methods" or makes) then
          index[name] = watched(how, name, index[name])
        end
      end
    end
  end
  for title, read_page in pairs(page_readers) do
    page_readers[title] = watched(watch.starters, title:match(":(.*)"), read_page)
  end
  local hold = core.types.hold.metatable
  hold.__close = watched(watch.starters, "release", hold.__close)
end

local wrapped = false
local observe = {}

--- Gives `redlatch.new` the option.
---@param new function
---@return function
function observe.new(new)
  return function(...)
    local client, message, code = new(...)
    local observer = type((...)) == "table" and rawget(..., "observe")
    if not client then
      return nil, message, code
    elseif observer and observer ~= core.null then
      if type(observer) ~= "function" then
        error("redlatch.new: observe must be a function, got " .. type(observer), 2)
      elseif not wrapped then
        wrapped = true
        wrap_methods()
      end
      adopt(client, new_subject(observer, "client", ""))
    end
    return client
  end
end

--- A group is told to the observer of its first member that has one, under the names of all such members.
---@param kind string
---@return function
function observe.group(kind)
  local make = core.groups[kind]
  return function(members, ...)
    local group, observer, names = make(members, ...), nil, {}
    for at = 1, wrapped and #members or 0 do
      local subject = subject_of(type(members[at]) == "table" and members[at][1] or members[at])
      if subject and subject.name ~= names[#names] then
        observer, names[#names + 1] = observer or subject.observer, subject.name
      end
    end
    if observer then
      adopt(group, new_subject(observer, kind, table.concat(names, ",")))
    end
    return group
  end
end

return observe
