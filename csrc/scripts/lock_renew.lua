-- KEYS: one hash per hold. ARGV: 0, or the deadline of a request to set the TTL exactly; then field, TTL and count per
-- hold. Returns 1 for each hold that is still there.
local exact = ARGV[1] ~= "0"
local lengthen = require("lib.lengthen")
if exact then
  local late = require("lib.late")
  local now = require("lib.now")
  if late(now) then
    return late(now)
  end
end

local kept = {}
for at, lock in ipairs(KEYS) do
  local field, lease = ARGV[3 * at - 1], ARGV[3 * at]
  local found = redis.pcall("HEXISTS", lock, field)
  if type(found) == "table" and not string.find(found.err, "WRONGTYPE") then
    return found
  end
  kept[at] = found == 1 and 1 or 0
  if found == 1 and exact then
    redis.call("PEXPIRE", lock, lease)
  elseif found == 1 then
    lengthen(lock, lease)
  end
end
return kept
