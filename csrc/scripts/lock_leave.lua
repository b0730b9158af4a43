local lock, queue, field = KEYS[1], KEYS[3], ARGV[2]
local pass_on = require("lib.pass_on")

-- A deletion comes first: once a script has written, Redis lets it finish when memory is full.
local held = redis.call("HDEL", lock, field)
local in_doubt = require("lib.block")

local freed = held == 1
if in_doubt or not freed then
  local entry = require("lib.queue_entry")
  -- This waiter may be the one that was told to come next.
  freed = (redis.call("ZREM", queue, entry()) == 1 and redis.call("EXISTS", lock) == 0) or freed
end
if freed then
  pass_on(ARGV[6] ~= "0")
end
return held
