--- What the adapters for lua-resty-lock and lua-resty-limit-traffic share.
local common = {}

local LONGEST_NAME, LONGEST_KEY, SHA1_SIZE = 4096, 65535, 20

--- What is wrong with the first argument of `new`, if anything.
---@param client any
---@return string?
function common.objection(client)
  if getmetatable(client) ~= "redlatch.client" then
    return "expected a redlatch client in place of the dictionary's name, got " .. type(client)
  end
end

--- The name in Redis for a key, or the error that a shared dictionary gives for it.
---@param stem string
---@param key any
---@return string? name
---@return string? error
function common.name(stem, key)
  if not key or key == "" then
    return nil, key and "empty key" or "nil key"
  end
  key = tostring(key)
  if #stem + #key <= LONGEST_NAME then
    return stem .. key
  elseif #key > LONGEST_KEY or not ngx then
    return nil, "key too long"
  end
  return (stem .. key):sub(1, LONGEST_NAME - SHA1_SIZE) .. ngx.sha1_bin(key)
end

local WITHOUT_REQUEST = { init = true, init_worker = true, exit_worker = true }
local of_process = setmetatable({}, { __mode = "k" })

--- A table of the running request's own for this subject; outside a request, the process's.
---@param subject any
---@return table
function common.notes(subject)
  local all = ngx and not WITHOUT_REQUEST[ngx.get_phase()] and ngx.ctx or of_process
  all[subject] = all[subject] or {}
  return all[subject]
end

return common
