-- Gives the rules or the counts. It does not move the room's clock: a monitor may well work while visitors cannot ask.
local now = require("client.lib.now")
local room, refusal = require("kinds.waiting_room.lib.open")
if not room then
  return refusal
elseif ARG.action == "rules" then
  local rate, opens, closes = room.rate or false, room.opens or false, room.closes or false
  return { room.capacity, rate, opens, closes, room.stay, room.grace, room.keep, room.limit }
end

local state = require("kinds.waiting_room.lib.state").unpack(room.state)
local has_ended = room.closes and now >= room.closes
return {
  has_ended and 0 or redis.call("ZCOUNT", KEY.due, string.format("%d", state.clock - room.grace), "+inf"),
  redis.call("ZCOUNT", KEY.inside, string.format("(%d", now), "+inf"),
  state.admitted,
}
