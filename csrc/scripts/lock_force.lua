local once = require("lib.once")
local pass_on = require("lib.pass_on")

return once(function()
  local held = redis.call("HLEN", KEYS[1]) > 0
  redis.call("DEL", KEYS[1])
  if held then
    pass_on()
  end
  return held and 1 or 0
end)
