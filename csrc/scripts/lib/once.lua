-- Makes a change at most once for this id. `change(now)` returns an integer or a status, which later copies get too, or
-- an error, which is not kept.
local late = require("lib.late")
local remember = require("lib.remember")

return function(change)
  local earlier = redis.call("GET", KEYS[2])
  if earlier then
    return tonumber(earlier) or { ok = earlier }
  end
  local now = require("lib.now")
  local outcome = late(now) or change(now)
  if type(outcome) == "number" then
    remember(outcome)
  elseif outcome.ok then
    remember(outcome.ok)
  end
  return outcome
end
