-- Gives a free lock to the longest waiter, or leaves it free and says so. Our waiters skip the 0 that follows a 2, and
-- Java ignores the 2.
local announce = require("client.lib.announce")

return function(contended)
  local outcome
  if contended or redis.call("EXISTS", KEY.queue, KEY.turn) > 0 then
    local hand_off = require("wait.lib.hand_off")
    outcome = hand_off(1, false, function(id, lease, fenced, _, _, now_us)
      local draw_token = require("kinds.lock.lib.draw_token")
      local token = fenced == "0" and 0 or MAYBE_KEY.token and draw_token(MAYBE_KEY.token, now_us)
      if token then
        redis.call("HSET", KEY.name, id, "1")
        redis.call("PEXPIRE", KEY.name, lease)
      end
      return token
    end)
  end
  if outcome == "paused" then
    announce("2")
  end
  if outcome ~= "served" then
    announce("0")
  end
end
