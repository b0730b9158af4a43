-- Says which of a batch of visitors are inside.
local now, visitors, replies = require("client.lib.now"), {}, {}
local room, refusal = require("kinds.waiting_room.lib.open")
for item = 1, ITEMS do
  visitors[item] = ITEM_ARG.visitor
end
local stays = room and redis.call("ZMSCORE", KEY.inside, unpack(visitors))
for item = 1, #visitors do
  local ends = room and tonumber(stays[item]) or 0
  replies[item] = refusal or ends > now and string.format("i %d", ends) or { ok = "not_inside" }
end
return replies
