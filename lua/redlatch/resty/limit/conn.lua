--- resty.limit.conn's API, on leased permits in Redis. docs/resty.md is the reference.
local common = require("redlatch.resty.common")
local core = require("redlatch.core")

local STEM = "resty.limit.conn:"

---@class redlatch.resty.Conn
---@field private client any
---@field private conn integer
---@field private burst integer
---@field private unit_delay number
local Conn = {}
Conn.__index = Conn

---@param name string
---@param value any
---@param least integer
---@return integer
local function whole(name, value, least)
  local number = tonumber(value)
  if not (number and number >= least and number < 2 ^ 30 and number % 1 == 0) then
    error(("%s must be a whole number from %d to 2^30, got %s"):format(name, least, tostring(value)), 3)
  end
  return math.floor(number)
end

---@param client redlatch.Client
---@param conn integer
---@param burst integer
---@param default_conn_delay number
---@return redlatch.resty.Conn? limiter
---@return string? error
function Conn.new(client, conn, burst, default_conn_delay)
  local objection, delay = common.objection(client), tonumber(default_conn_delay)
  if objection then
    return nil, objection
  elseif not (delay and delay >= 0) then
    error("default_conn_delay must be a number of seconds, got " .. tostring(default_conn_delay), 2)
  end
  local self = { client = client, conn = whole("conn", conn, 1), burst = whole("burst", burst, 0), unit_delay = delay }
  return (setmetatable(self, Conn))
end

--- A connection lasts as long as its request, whatever the client's defaults are.
---@private
---@param name string
---@return any
function Conn:handle(name)
  local options = { limit = self.conn + self.burst, renew = true, max_hold = math.huge, takeover = false }
  return self.client:_concurrency(name, options)
end

---@param key string|number
---@param commit boolean?
---@return number? delay
---@return integer|string level or the error
function Conn:incoming(key, commit)
  -- Another request may set other figures while this one waits.
  local conn, limit, notes = self.conn, self.conn + self.burst, common.notes(self)
  local name, message = common.name(STEM, key)
  local level, code
  notes.committed = false
  if name and commit then
    local hold
    hold, message, code = self:handle(name):try()
    if hold then
      local open = common.notes(self.client)
      open[name] = { hold = hold, earlier = open[name] }
      level, notes.committed = core.memo(hold), true
    end
  elseif name then
    level, message = self:handle(name):level()
    level = level and level + 1
  end
  if not level or level > limit then
    return nil, code ~= "busy" and message or "rejected"
  end
  return level > conn and self.unit_delay * math.floor((level - 1) / conn) or 0, level
end

---@return boolean committed by this request's last `incoming`
function Conn:is_committed()
  return common.notes(self).committed == true
end

--- Ends the latest connection that this request has for the key.
---@param key string|number
---@return integer? level where the call cannot wait, as that connection found it
---@return string? error
function Conn:uncommit(key)
  local name, bad_key = common.name(STEM, key)
  if not name then
    return nil, bad_key
  end
  local open = common.notes(self.client)
  local hold = open[name] and open[name].hold
  open[name] = hold and open[name].earlier
  ---@type any
  local level, message, code = true, nil, nil
  if not hold then
    level, message, code = self:handle(name):level()
  elseif hold:valid() then
    level, message, code = self:handle(name):leave(hold:ids())
  end
  if level == true or code == "cannot_yield" then
    return hold and core.memo(hold) - 1 or 0
  end
  return level, message
end

---@param key string|number
---@param req_latency number?
---@return integer? level
---@return string? error
function Conn:leaving(key, req_latency)
  if req_latency then
    self.unit_delay = (self.unit_delay + req_latency) / 2
  end
  return self:uncommit(key)
end

---@param conn integer
function Conn:set_conn(conn)
  self.conn = whole("conn", conn, 1)
end

---@param burst integer
function Conn:set_burst(burst)
  self.burst = whole("burst", burst, 0)
end

return Conn
