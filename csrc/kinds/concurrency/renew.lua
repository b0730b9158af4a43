local permits = require("hold.lib.permits")
local lengthen = require("client.lib.lengthen")
local now = require("client.lib.now")

local kept = {}
for item = 1, ITEMS do
  local is_set = redis.call("TYPE", ITEM_KEY.name).ok == "zset"
  kept[item] = is_set and permits.prolong(ITEM_KEY.name, ITEM_ARG.id, 1, now, tonumber(ITEM_ARG.lease)) or 0
  if kept[item] == 1 then
    lengthen(ITEM_KEY.name, ITEM_ARG.lease)
  end
end
return kept
