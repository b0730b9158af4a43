local semaphore, held, action = KEYS[1], KEYS[3], ARGV[5]
local permits = require("lib.permits")
local announce = require("lib.announce")
local once = require("lib.once")
local free = require("lib.count")

if action == "capacity" then
  return (free or 0) + redis.call("ZCARD", held)
elseif action == "available" then
  local now = require("lib.now")
  return (free or 0) + redis.call("ZCOUNT", held, "-inf", now)
end

-- All of the permits or none. ARGV[6] is their members, joined.
local function release(now)
  local members, seen = {}, {}
  for at = 1, #ARGV[6], 16 do
    local member = string.sub(ARGV[6], at, at + 15)
    if seen[member] or not permits.live(held, member, now) then
      return nil
    end
    members[#members + 1], seen[member] = member, true
  end
  for _, member in ipairs(members) do
    redis.call("ZREM", held, member)
  end
  return #members
end

return once(function(now)
  local more
  if action == "delete" then
    return math.min(redis.call("UNLINK", semaphore, held), 1)
  elseif action == "init" and free then
    return 0
  elseif action == "release" then
    more = release(now)
  else
    more = ARGV[6] - (free or 0) - redis.call("ZCARD", held)
  end
  if not more then
    return { ok = "not_owner" }
  end
  free = redis.call("INCRBY", semaphore, more)
  if more > 0 then
    announce(math.max(free, 1))
  end
  return 1
end)
