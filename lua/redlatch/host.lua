--- The adapter in use, and all that the methods ask of it. docs/hosts.md describes adapters.
local core = require("redlatch.core")

---@alias redlatch.Mode "yield"|"block"|"refuse"

---@class redlatch.Signal
---@field descriptor fun(): integer?, string? readable while `finished` has tickets to give
---@field finished fun(): integer[] the tickets whose coroutines are to be resumed

---@class redlatch.Adapter
---@field name string
---@field mode fun(): redlatch.Mode, string? how the running code may wait; in nginx, also the phase
---@field wait fun(ticket: integer, signal: redlatch.Signal, call: userdata): boolean? true if the host is shutting down
---@field sleep fun(seconds: number)

local ngx = rawget(_G, "ngx")
-- The ngx of ngx.run_worker_thread has no event loop.
local in_nginx = ngx and ngx.get_phase and ngx.timer

local MEMBERS = { { "name", "string" }, { "mode", "function" }, { "wait", "function" }, { "sleep", "function" } }

---@type redlatch.Signal
local signal = {
  descriptor = core.signal_descriptor,

  finished = function()
    local tickets = {}
    for ticket in core.take_finished do
      tickets[#tickets + 1] = ticket
    end
    return tickets
  end,
}

---@type redlatch.Adapter
local adapter = core.adapter or require(in_nginx and "redlatch.nginx" or "redlatch.cqueues")
core.adapter = adapter

--- What C is told about the caller, by mode and then by phase.
---@type table<redlatch.Mode, table<string, userdata>>
local sites = { yield = {}, block = {}, refuse = {} }

local host = {}

---@param new redlatch.Adapter
---@return redlatch.Adapter previous
function host.use(new)
  if type(new) ~= "table" then
    error("redlatch.use_host: adapter must be a table, got " .. type(new), 2)
  end
  for _, member in ipairs(MEMBERS) do
    local name, expected = member[1], member[2]
    if type(new[name]) ~= expected then
      error(("redlatch.use_host: adapter.%s must be a %s, got %s"):format(name, expected, type(new[name])), 2)
    end
  end
  if new ~= adapter and core.any_waiting() then
    error("redlatch.use_host: a call is still waiting under " .. adapter.name, 2)
  end
  local previous = adapter
  adapter, core.adapter, sites = new, new, { yield = {}, block = {}, refuse = {} }
  return previous
end

---@param mode any
local function reject_mode(mode)
  error(
    ('redlatch: %s\'s mode() must give "yield", "block" or "refuse", got %s'):format(adapter.name, tostring(mode)),
    0
  )
end

--- The first argument of every starter.
---@return userdata?
function host.place()
  local mode, phase = adapter.mode()
  phase = in_nginx and phase
  if mode == "block" and not phase then
    return nil
  end
  local by_phase = sites[mode] or reject_mode(mode)
  phase = phase or ""
  by_phase[phase] = by_phase[phase] or core.new_site(mode, adapter.name, phase)
  return by_phase[phase]
end

--- Returns when the operation may be done.
---@param operation redlatch.Operation
---@param ticket integer
function host.wait(operation, ticket)
  if adapter.wait(ticket, signal, operation) == true then
    core.end_if_endless(operation)
  end
end

---@param seconds number
---@return boolean slept
function host.sleep(seconds)
  local mode = adapter.mode()
  if not sites[mode] then
    reject_mode(mode)
  elseif mode == "block" then
    core.sleep(seconds)
  elseif mode == "yield" and core.can_yield() then
    adapter.sleep(seconds)
  else
    return false
  end
  return true
end

return host
