-- Returns the function that decides a request, and leaves lowering the count to its caller. That records the take if
-- it `fits`, unless a copy of the request has. It returns true if it did; or else the grant of that copy, an error, or
-- nothing for a refusal, and then whether the id is barred.
-- The record of a take is its time in microseconds, then what KEY.replaced held.
return function(now_us)
  local late = require("client.lib.late")
  local now, take, last_deadline, record_end = now_us / 1000, nil, nil, nil
  return function(record, deadline, fits, failure, known_absent)
    failure = late(now, deadline) or failure
    if deadline ~= last_deadline then
      last_deadline, record_end = deadline, string.format("%d", deadline + 10000)
    end
    if fits and not failure then
      take = take or string.format("%d %s", now_us, redis.call("GET", KEY.replaced) or "")
      local recorded = redis.pcall("SET", record, take, "NX", "PXAT", record_end)
      if recorded and recorded.ok then
        return true
      end
      failure = recorded
    end

    local earlier = not known_absent and redis.call("GET", record)
    if earlier and string.find(earlier, "^%d") then
      local lengthen = require("client.lib.lengthen")
      lengthen(record, record_end - math.floor(now))
      return 0
    end
    return failure, earlier
  end
end
