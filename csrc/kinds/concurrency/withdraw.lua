local permits = require("hold.lib.permits")

local removed = redis.call("ZREM", KEY.name, permits.member(ARG.id, 0))
local _ = require("hold.lib.block")
return removed
