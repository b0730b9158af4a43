--- resty.limit.count's API, on a count in Redis. docs/resty.md is the reference.
local common = require("redlatch.resty.common")

---@class redlatch.resty.Count
---@field private client any
---@field private figures { count: integer, time_window: number }
---@field private stem string
local Count = {}
Count.__index = Count

---@param client redlatch.Client
---@param count integer
---@param time_window number
---@return redlatch.resty.Count? limiter
---@return string? error
function Count.new(client, count, time_window)
  local objection = common.objection(client)
  if objection then
    return nil, objection
  end
  local self = setmetatable({ client = client, figures = { count = count, time_window = time_window } }, Count)
  self.client:_fixed_window("raises for bad figures", self.figures)
  self.stem = ("resty.limit.count:%.0f:"):format(time_window * 1000)
  return self
end

---@private
---@param method "commit"|"rehearse"|"uncount"
---@param key string|number
---@return integer|true|nil remaining true where the call cannot wait
---@return string? error
function Count:call(method, key)
  local name, bad_key = common.name(self.stem, key)
  if not name then
    return nil, bad_key
  end
  local window = self.client:_fixed_window(name, self.figures)
  return window[method](window)
end

---@param key string|number
---@param commit boolean?
---@return 0? delay
---@return integer|string remaining or the error
function Count:incoming(key, commit)
  local remaining, message = self:call(commit and "commit" or "rehearse", key)
  if not remaining or remaining < 0 then
    return nil, message or "rejected"
  end
  if commit and ngx then
    common.notes(self)[key] = remaining
  end
  return 0, remaining --[[@as integer]]
end

---@param key string|number
---@return integer? remaining where the call cannot wait, as the request's `incoming` found it
---@return string? error
function Count:uncommit(key)
  local remaining, message = self:call("uncount", key)
  if remaining == true then
    return (common.notes(self)[key] or 0) + 1
  end
  return remaining, message
end

return Count
