local semaphore, action, amount = KEYS[1], ARGV[5], tonumber(ARGV[6])
local announce = require("lib.announce")
local once = require("lib.once")
local free = require("lib.count")
local JAVA_INT = 2147483647

if action == "available" then
  return free or 0
end

-- Keeps semaphore_leave from refunding an earlier count's permits to this one.
local function note_replacement()
  local now_us = require("lib.now_us")
  redis.call("SET", KEYS[3], string.format("%d", now_us), "PX", "60000")
end

return once(function()
  if action == "delete" then
    local deleted = redis.call("DEL", semaphore)
    note_replacement()
    return deleted
  elseif action == "drain" then
    if (free or 0) <= 0 then
      return 0
    end
    redis.call("DECRBY", semaphore, free)
    return free
  elseif action == "init" and free then
    return 0
  elseif math.abs((free or 0) + amount) > JAVA_INT then
    return { err = "ERR a semaphore holds at most " .. JAVA_INT .. " permits" }
  elseif not free then
    note_replacement()
  end
  free = redis.call("INCRBY", semaphore, ARGV[6])
  -- Java's listener throws on a negative count.
  if free > 0 then
    announce(free)
  end
  return action == "init" and 1 or free
end)
