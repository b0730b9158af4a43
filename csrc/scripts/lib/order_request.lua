-- Runs `decide(now)` for a request about one order. The order itself makes success repeatable. A refusal is stored only
-- when the last argument says that another copy is unanswered, which must then be refused too.
local late = require("lib.late")

return function(decide)
  local refusal = redis.call("GET", KEYS[2])
  if refusal then
    return { ok = refusal }
  end
  local now = require("lib.now")
  local outcome = late(now) or decide(now)
  if type(outcome) == "table" and outcome.ok and ARGV[#ARGV] == "1" then
    redis.call("SET", KEYS[2], outcome.ok, "PXAT", ARGV[1] + 1000)
  end
  return outcome
end
