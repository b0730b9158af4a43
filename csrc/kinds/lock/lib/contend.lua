-- Decides about a lock that may not be free. Returns a refusal; or nil and whether the caller may take it, rather than
-- has it already.
return function(now_us)
  local lock, field, place = KEY.name, ARG.id, ARG.place
  local barred, any_presence = require("hold.lib.barred")
  if barred then
    return { -1, 0, 0 }
  end

  local left, pace, due = redis.call("PTTL", lock), nil, nil
  if left ~= -2 and redis.pcall("HEXISTS", lock, field) == 1 then
    return nil, false
  elseif left ~= -2 and (place == "0" or place == "1" and left == -1) then
    -- A client joins only after a refusal, which has looked. It looks again at a key without a TTL, as no lock is.
    local recognize = require("kinds.lock.lib.recognize")
    local no_lock = recognize()
    if no_lock then
      return no_lock
    end
  end

  if left ~= -2 and any_presence then
    local suspect = require("kinds.lock.lib.suspect")
    local removed
    removed, pace, due = suspect(math.floor(now_us / 1000))
    if removed and redis.call("EXISTS", lock) == 0 then
      local pass_on = require("kinds.lock.lib.pass_on")
      -- No run of hand-offs has gone on meanwhile, so no pause is due.
      redis.call("DEL", KEY.turn)
      pass_on()
      left = redis.call("PTTL", lock)
      if redis.call("HEXISTS", lock, field) == 1 then
        return nil, false
      end
    end
  end

  local pause_left = require("wait.lib.pause_left")
  if left == -2 and not pause_left(now_us / 1000) then
    return nil, true
  end
  local entry = require("kinds.lock.lib.queue_entry")
  if place ~= "0" then
    local join = require("wait.lib.join")
    join(entry, now_us)
  end
  left = math.max(left, -1)
  if pace then
    local lookouts = require("wait.lib.lookouts")
    left = lookouts.wait(entry, left, pace, due)
  end
  return { left, 0, 0, due }
end
