-- As lock_renew, with the sorted set of held permits as each hold's key.
local exact = ARGV[1] ~= "0"
local permits = require("lib.permits")
local late = require("lib.late")
local now = require("lib.now")
if exact and late(now) then
  return late(now)
end

local kept = {}
for at, held in ipairs(KEYS) do
  local id, lease, count = ARGV[3 * at - 1], tonumber(ARGV[3 * at]), tonumber(ARGV[3 * at + 1])
  local is_set = redis.call("TYPE", held).ok == "zset"
  kept[at] = is_set and permits.prolong(held, id, count, now, lease, exact) > 0 and 1 or 0
end
return kept
