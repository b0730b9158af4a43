--- resty.lock's API, on a lock in Redis. docs/resty.md is the reference.
local common = require("redlatch.resty.common")
local core = require("redlatch.core")
local redlatch = require("redlatch")

local SHORTEST_LEASE, LONGEST_LEASE = 0.05, 3600

---@class redlatch.resty.Lock
---@field private client redlatch.Client
---@field private exptime number
---@field private timeout number
---@field private hold redlatch.Hold?
local Lock = {}
Lock.__index = Lock

---@param name string
---@param value any
---@param longest number
---@return number? seconds
---@return string? error
local function seconds(name, value, longest)
  local number = tonumber(value)
  if number and number >= 0 and number <= longest then
    return number
  end
  return nil, ("%s must be from 0 to %d seconds, got %s"):format(name, longest, tostring(value))
end

--- Called with a colon, as resty.lock's is, or with a dot.
---@param client redlatch.Client
---@param options { exptime: number?, timeout: number? }?
---@return redlatch.resty.Lock? lock
---@return string? error
---@overload fun(self: redlatch.resty.Lock, client: redlatch.Client, options?: table): redlatch.resty.Lock?, string?
function Lock.new(client, options, ...)
  if client == Lock then
    return Lock.new(options --[[@as any]], ...)
  end
  options = options or {}
  local exptime, bad_exptime = seconds("exptime", options.exptime or 30, LONGEST_LEASE)
  local timeout, bad_timeout = seconds("timeout", options.timeout or 5, 365 * 24 * 3600)
  local objection = common.objection(client) or bad_exptime or bad_timeout
  if objection or not exptime or not timeout then
    return nil, objection
  end
  timeout = options.timeout and exptime > 0 and math.min(timeout, exptime) or timeout
  return (setmetatable({ client = client, exptime = exptime, timeout = timeout }, Lock))
end

---@param key string|number
---@return number? elapsed 0 if the lock was free
---@return string? error
function Lock:lock(key)
  local name, bad_key = common.name("resty.lock:", key)
  if not name or self.hold then
    return nil, bad_key or "locked"
  end
  -- An owner of its own keeps the request's other objects out. As in a dictionary, an exptime of 0 is none.
  local lock = self.client:lock(name, {
    owner = {},
    lease = self.exptime > 0 and math.max(self.exptime, SHORTEST_LEASE) or nil,
    renew = self.exptime == 0,
    max_hold = math.huge,
  })
  local asked_at, elapsed = redlatch.now(), 0
  local hold, message, code = lock:try()
  if code == "busy" and self.timeout > 0 then
    hold, message, code = lock:acquire(math.max(asked_at + self.timeout - redlatch.now(), 0))
    elapsed = math.ceil((redlatch.now() - asked_at) * 1000) / 1000
  end
  if not hold then
    return nil, code == "busy" and "timeout" or message
  end
  -- The object may be handed to a timer, so its lock ends with it, and not with the request.
  core.detach(hold)
  self.hold = hold
  return elapsed
end

---@return 1? unlocked also after exptime, when nothing is left to unlock
---@return string? error
function Lock:unlock()
  local hold = self.hold
  if not hold then
    return nil, "unlocked"
  end
  self.hold = nil
  local released, message, code = hold:release()
  if not released and code ~= "lost" then
    return nil, message
  end
  return 1
end

---@param timeout number? the new time to live; by default the object's exptime
---@return true? set
---@return string? error
function Lock:expire(timeout)
  local ttl, bad_timeout = seconds("timeout", timeout or self.exptime, LONGEST_LEASE)
  if not self.hold or not ttl then
    return nil, self.hold and bad_timeout or "unlocked"
  elseif self.exptime == 0 and self.hold:valid() then
    return true -- it is renewed, and a longer time would only outlast a crash
  end
  local extended, message, code = self.hold:extend(ttl > 0 and math.max(ttl, SHORTEST_LEASE) or LONGEST_LEASE)
  if not extended then
    return nil, code == "lost" and "not found" or message
  end
  return true
end

return Lock
