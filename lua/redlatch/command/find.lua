--- Finds which keys are objects, and of what kind. It only reads, a page of keys at a time.
local core = require("redlatch.core")
local exit = require("redlatch.command.exit")

local find = {}

-- Nothing stores an object's kind, so it goes by the shapes in docs/keys.md. A key that may not be read is skipped.
local KIND_OF = [[
local function ask(...)
  local reply = redis.pcall(...)
  return not (type(reply) == "table" and reply.err) and reply
end

local function is_lock(key)
  local page = { "0" }
  repeat
    page = ask("HSCAN", key, page[1], "COUNT", "4") or { "0", {} }
    for at = 1, #page[2], 2 do
      if page[2][at] ~= "mode" then
        return string.find(page[2][at], "^%x+%-%x%x%x%x%-%x%x%x%x%-%x%x%x%x%-%x+:%-?%d+")
          and string.find(page[2][at + 1], "^%d+$")
      end
    end
  until page[1] == "0"
end

local function kind_of_hash(key, tagged)
  local fields = ask("HMGET", key, "rate", "interval", "type", "reserved", "sold", "mode", "redlatch_room") or {}
  if tonumber(fields[1]) and tonumber(fields[2]) and (fields[3] == "0" or fields[3] == "1") then
    return "rate_limiter"
  elseif tonumber(fields[4]) and tonumber(fields[5]) then
    return "stock"
  elseif fields[7] then
    return "waiting_room"
  elseif is_lock(key) and ask("PTTL", key) ~= -1 then
    return fields[6] and "rwlock" or ask("EXISTS", "redisson_lock_queue:" .. tagged) == 1 and "fair_lock" or "lock"
  end
end

local function has_listener(channel)
  return (ask("PUBSUB", "NUMSUB", channel) or { "", 0 })[2] > 0
end

local function kind_of_string(key, tagged, any_count)
  local kind = (ask("TYPE", tagged .. ":timeout") or {}).ok == "zset" and "expirable_semaphore"
    or ask("GET", tagged .. ":redlatch:claim") == key and "expirable_semaphore"
    or has_listener("redisson_sc:" .. tagged) and "semaphore"
    or has_listener("redisson_countdownlatch__channel__{" .. key .. "}") and "latch"
    or any_count and not string.find(key, "redlatch:", 1, true) and "count"
  local text = kind and ask("GET", key)
  return text and #text <= 11 and string.find(text, "^%-?%d+$") and kind
end

local function kind_of(key, any_count)
  local type, tagged = (ask("TYPE", key) or {}).ok, string.find(key, "{", 1, true) and key or "{" .. key .. "}"
  return type == "hash" and kind_of_hash(key, tagged) or type == "string" and kind_of_string(key, tagged, any_count)
end
]]

local ONE_KEY = KIND_OF .. "return kind_of(KEYS[1], true)"

local ONE_PAGE = KIND_OF
  .. [[
local page, found = redis.call("SCAN", ARGV[1], "MATCH", ARGV[2], "COUNT", "200"), {}
for _, key in ipairs(page[2]) do
  local kind = kind_of(key, ARGV[3] == "counts")
  found[#found + 1] = kind and { key, kind } or nil
end
return { page[1], found }
]]

---@alias redlatch.command.Kind
---| "lock"
---| "fair_lock"
---| "rwlock"
---| "semaphore"
---| "expirable_semaphore"
---| "latch"
---| "count"
---| "rate_limiter"
---| "stock"
---| "waiting_room"
---| "once"

---@param client redlatch.Client
---@param key string
---@return redlatch.command.Kind?
function find.kind(client, key)
  local kind = exit.unless_failed(client:call("EVAL", ONE_KEY, 1, key))
  return type(kind) == "string" and kind or nil
end

---@param client redlatch.Client
---@param pattern string
---@param any_count? boolean
---@return string[] keys sorted
---@return table<string, redlatch.command.Kind> kinds
function find.all(client, pattern, any_count)
  local keys, kinds = {}, {}
  for position in ipairs(core.describe_setup(client)) do
    local cursor = "0"
    repeat
      local page = exit.unless_failed(
        core.call_on(nil, client, position, "EVAL", ONE_PAGE, 0, cursor, pattern, any_count and "counts" or "")
      )
      for _, found in ipairs(page[2]) do
        keys[#keys + 1] = not kinds[found[1]] and found[1] or nil
        kinds[found[1]] = found[2]
      end
      cursor = page[1]
    until cursor == "0"
  end
  table.sort(keys)
  return keys, kinds
end

return find
