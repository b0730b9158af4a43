-- Gives a free lock to the longest waiter, or leaves it free and says so.
--
-- `turn` holds the time at which the present run of hand-offs began. After 100 ms of them the lock is left free for 3
-- ms, which is the chance of callers that do not queue; the first waiter is told to come after that. Our other waiters
-- skip the 0 that follows a 2, and Java ignores the 2.
local announce = require("lib.announce")

return function()
  local lock, queue, turn, counter = KEYS[1], KEYS[3], KEYS[4], KEYS[5]
  if redis.call("EXISTS", queue, turn) == 0 then
    announce("0")
    return
  end

  -- The number of listeners, or nil if publishing is refused.
  local function tell(field, message)
    local channel = queue .. ":" .. string.sub(field, 1, 36)
    local heard = ARGV[4] == "1" and tonumber(redis.pcall("SPUBLISH", channel, message))
    return heard and heard > 0 and heard or tonumber(redis.pcall("PUBLISH", channel, message))
  end

  local now_us = require("lib.now_us")
  local now = math.floor(now_us / 1000)
  local began = tonumber(redis.call("GET", turn))
  for _ = 1, 100 do
    local head = redis.call("ZPOPMIN", queue)
    local field, lease, fenced = string.match(head[1] or "", "^(%S+) (%d+) (%d)$")
    if not field then
      break
    end
    local heard
    if (began and now - began >= 100) or (fenced == "1" and not counter) then
      heard = tell(field, "next " .. field .. " 3")
      if heard ~= 0 then
        redis.call("ZADD", queue, head[2], head[1])
        redis.call("SET", turn, now + 3, "PX", "10000")
        if heard then
          announce("2")
        end
        announce("0")
        return
      end
    else
      local token = fenced == "1" and redis.call("INCR", counter) or 0
      redis.call("HSET", lock, field, "1")
      redis.call("PEXPIRE", lock, lease)
      heard = tell(field, string.format("grant %s %d %d", field, math.max(now_us - head[2], 0), token))
      if heard and heard > 0 then
        if not began then
          redis.call("SET", turn, now, "PX", "10000")
        end
        return
      end
      redis.call("DEL", lock)
    end
    if not heard then
      redis.call("ZADD", queue, head[2], head[1])
      break
    end
  end
  redis.call("DEL", turn)
  announce("0")
end
