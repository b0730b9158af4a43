local once = require("lib.once")
local announce = require("lib.announce")

return once(function()
  if redis.call("HGET", KEYS[1], "mode") ~= ARGV[5] then
    return 0
  end
  redis.call("DEL", KEYS[1], KEYS[3])
  announce("1")
  announce("0")
  return 1
end)
