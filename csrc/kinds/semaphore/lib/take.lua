-- A take counts once by its record: its time in microseconds, then what KEY.replaced held.
local take = {}

function take.note(now_us)
  return string.format("%d ", now_us) .. (redis.call("GET", KEY.replaced) or "")
end

-- For a request that has not just stored its record: the grant of an earlier copy, if there is one; and whether there
-- is any record, as there is for an id that is barred.
function take.find(record, record_end, now_us)
  local earlier = redis.call("GET", record)
  if earlier and string.find(earlier, "^%d") then
    local lengthen = require("client.lib.lengthen")
    lengthen(record, record_end - math.floor(now_us / 1000))
    return 0
  end
  return nil, earlier
end

return take
