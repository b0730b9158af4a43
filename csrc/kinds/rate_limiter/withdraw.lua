-- Gives back a take that its caller never learned of, unless it has been removed as lapsed.
local free_key, takes_key = require("kinds.rate_limiter.lib.keys")
local take = require("kinds.rate_limiter.lib.take")
local _ = require("hold.lib.block")

local removed = redis.call("ZREM", takes_key, take.spell(ARG.id, tonumber(ARG.count)))
if removed == 1 and redis.call("EXISTS", free_key) == 1 then
  redis.call("INCRBY", free_key, ARG.count)
end
return removed
