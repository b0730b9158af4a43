-- As lock_renew, with three keys per hold: the hash, the leases and the marker, which only a reader uses.
local exact = ARGV[1] ~= "0"
local rw_leases = require("lib.rw_leases")
local late = require("lib.late")
local now = require("lib.now")
if exact and late(now) then
  return late(now)
end

local kept = {}
for at = 1, #KEYS / 3 do
  local hash, field, lease = KEYS[3 * at - 2], ARGV[3 * at - 1], tonumber(ARGV[3 * at])
  local found = redis.pcall("HEXISTS", hash, field)
  if type(found) == "table" and not string.find(found.err, "WRONGTYPE") then
    return found
  end
  kept[at] = found == 1 and 1 or 0
  if found == 1 then
    local rw = rw_leases(hash, KEYS[3 * at - 1])
    rw.prolong(field, string.sub(field, -6) ~= ":write" and KEYS[3 * at], now, lease, exact)
    if exact then
      rw.trim(now)
    end
  end
end
return kept
