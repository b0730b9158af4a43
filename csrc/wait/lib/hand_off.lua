-- Serves the longest waiters in KEY.queue out of `room`. If they are `counted`, an entry's number is how much it takes,
-- and one that does not fit keeps its place. `give(id, lease, number, rest, now, now_us)` returns the grant's value;
-- or true, to have the waiter come for it; or false, to leave it free for a moment first. Returns "served" or "paused"
-- if the queue has been dealt with, and the room that is left.
--
-- KEY.turn holds the time at which the present run of hand-offs began. After 100 ms of them comes a pause of 3 ms,
-- which is the chance of callers that do not queue, and once a second one of 20 ms, for those farther from Redis. The
-- first waiter is told to come after that.
local reach = require("wait.lib.reach")

return function(room, counted, give)
  local queue, turn, kept, outcome = KEY.queue, KEY.turn, {}, nil
  for _ = 1, 100 do
    local head = redis.call("ZPOPMIN", queue)
    local id, lease, number, rest = string.match(head[1] or "", "^(%S+) (%d+) (%d+) ?(.*)$")
    if not id then
      break
    end
    local size, publish, channel = counted and tonumber(number) or 1, false, nil
    if size > room then
      kept[#kept + 1], outcome = head, "served"
    else
      publish, channel = reach(id)
    end
    if publish == nil then
      kept[#kept + 1], outcome = head, nil
      break
    elseif publish then
      local now_us = require("client.lib.now_us")
      local now, began = math.floor(now_us / 1000), tonumber(redis.call("GET", turn))
      -- Past the longest pause, it dates from before Redis's clock stepped back.
      began = began and began <= now + 20 and began
      local value = not (began and now - began >= 100) and give(id, lease, number, rest, now, now_us)
      if not value then
        local pause = began and began < now - now % 1000 and 20 or 3
        redis.call("SET", turn, string.format("%d", now + pause), "PX", "10000")
        redis.call(publish, channel, "next " .. id .. " " .. pause)
        kept[#kept + 1], outcome = head, "paused"
        break
      elseif value == true then
        redis.call(publish, channel, "next " .. id .. " 0")
      else
        redis.call(publish, channel, string.format("grant %s %d %d", id, math.max(now_us - head[2], 0), value))
      end
      if not began then
        redis.call("SET", turn, string.format("%d", now), "PX", "10000")
      end
      room, outcome = room - size, "served"
      if room == 0 then
        break
      end
    end
  end
  for _, head in ipairs(kept) do
    redis.call("ZADD", queue, head[2], head[1])
  end
  if kept[1] then
    redis.call("PEXPIRE", queue, "10000")
  elseif not outcome then
    redis.call("DEL", turn)
  end
  return outcome, room
end
