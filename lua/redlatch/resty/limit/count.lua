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

---@param key string|number
---@param commit boolean?
---@return 0? delay
---@return integer|string remaining or the error
function Count:incoming(key, commit)
  local name, bad_key = common.name(self.stem, key)
  if not name then
    return nil, bad_key --[[@as string]]
  end
  local window = self.client:_fixed_window(name, self.figures)
  local remaining, message = window[commit and "commit" or "rehearse"](window)
  local fits = remaining ~= nil and remaining >= 0
  if commit and ngx then
    common.notes(self.client)[name] = fits and remaining
  end
  if not fits then
    return nil, message or "rejected"
  end
  return 0, remaining
end

---@param key string|number
---@return integer? remaining where the call cannot wait, as the request's `incoming` found it
---@return string? error
function Count:uncommit(key)
  local name, bad_key = common.name(self.stem, key)
  if not name then
    return nil, bad_key
  end
  local notes = common.notes(self.client)
  local found = notes[name]
  notes[name] = nil
  if found == false then
    return 0 -- this request has no count, and must not take back another's
  end
  local remaining, message = self.client:_fixed_window(name, self.figures):uncount()
  if remaining == true then
    return (found or 0) + 1
  end
  return remaining, message
end

return Count
