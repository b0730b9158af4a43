-- Looks at the holders' takeover records for a caller that was refused, and removes each holder whose channel has been
-- empty for its window, on the server that its record names. Other code leaves records behind, so `holds(id, permits)`
-- says whether the hold is there. `remove` may be nil. Returns whether any was removed, the milliseconds between looks,
-- and those until a suspicion runs out; the last two may be nil.
local witness = require("client.lib.witness")

return function(now, holds, remove)
  -- The empty field has the cursor, if there are more records than one look takes.
  local presences, subscribers, server, removed, pace, due = KEY.presences, {}, nil, false, nil, nil
  local cursor = redis.call("HGET", presences, "")
  local page = redis.call("HSCAN", presences, cursor or "0", "COUNT", "100")

  local function look_at(id, since, record, window, permits, its_server, channel)
    if not since or id == ARG.id then
      return
    elseif not holds(id, permits) then
      redis.call("HDEL", presences, id)
      return
    end
    subscribers[channel] = subscribers[channel] or witness.subscribers(channel)
    server = server or (subscribers[channel] == 0 and witness.server())
    if not subscribers[channel] or server == nil then
      return
    end
    pace = math.min(pace or math.huge, math.ceil(window / 4))
    if subscribers[channel] > 0 or its_server ~= server then
      return
    end
    since = tonumber(since)
    if since == 0 or since > now then
      since = now
      redis.pcall("HSET", presences, id, string.format("%d ", now) .. record)
    end
    local left = since + window - now
    if left <= 0 and remove then
      redis.call("HDEL", presences, id)
      remove(id, permits)
      removed = true
    end
    due = (left > 0 or page[1] ~= "0") and math.min(due or left, page[1] == "0" and left or 0) or due
  end

  for at = 1, #page[2], 2 do
    look_at(page[2][at], string.match(page[2][at + 1], "^(%d+) (%d+ (%d+) (%d+) (%w+) (.+))$"))
  end
  if page[1] ~= "0" then
    redis.pcall("HSET", presences, "", page[1])
  elseif cursor then
    redis.call("HDEL", presences, "")
  end
  return removed, pace, due and math.max(due, 0)
end
