-- Redisson's queue: a list, and a sorted set of the times from which Java may evict each waiter. Java moves those times
-- about, so our waiters show that they are alive in a third key.
local announce = require("client.lib.announce")
local list, timeouts, alive = KEY.list, KEY.timeouts, KEY.alive
local queue = { LIVENESS = 4000 }

function queue.forget(field)
  redis.call("ZREM", timeouts, field)
  redis.call("ZREM", alive, field)
end

-- After Redis's clock has stepped back, a dead waiter would count as alive for as long as the step.
local function follow_clock(now)
  local pull_back = require("client.lib.pull_back")
  local ahead = pull_back(alive, now + queue.LIVENESS)
  for at = 1, #ahead, 2 do
    local score = tonumber(redis.call("ZSCORE", timeouts, ahead[at]))
    if score then
      redis.call("ZADD", timeouts, string.format("%d", score - ahead[at + 1] + now + queue.LIVENESS), ahead[at])
    end
  end
end

-- The first live waiter, if any, and whether dead ones were ahead of it. A dead one is returned if there are too many.
function queue.head(now)
  local head, evicted = redis.call("LINDEX", list, 0), 0
  while head and evicted < 1000 do
    local lives_until = tonumber(redis.call("ZSCORE", alive, head))
    if lives_until and lives_until > now + queue.LIVENESS then
      follow_clock(now)
    end
    local due = lives_until or tonumber(redis.call("ZSCORE", timeouts, head))
    if due and due > now then
      break
    end
    redis.call("LPOP", list)
    queue.forget(head)
    head, evicted = redis.call("LINDEX", list, 0), evicted + 1
  end
  return head, evicted > 0
end

-- Those who look often at a holder's takeover record: the first of each of three clients, as one may die with it.
function queue.lookouts()
  local lookouts, seen = {}, {}
  for at = 0, 31 do
    local field = #lookouts < 3 and redis.call("LINDEX", list, at)
    local client = field and string.sub(field, 1, 36)
    if not field then
      break
    elseif not seen[client] then
      seen[client], lookouts[#lookouts + 1] = true, field
    end
  end
  return lookouts
end

-- After a takeover: our first waiters, up to `last`, died with the holder if they are unsubscribed and silent `since`.
function queue.drop_unheard(since, last)
  local witness = require("client.lib.witness")
  for _ = 1, 200 do
    local field = redis.call("LINDEX", list, 0)
    local lives_until = field and field ~= last and tonumber(redis.call("ZSCORE", alive, field))
    if not lives_until or lives_until - queue.LIVENESS > since then
      return
    elseif witness.subscribers(ARG.channel .. ":" .. field) ~= 0 then
      return
    end
    redis.call("LPOP", list)
    queue.forget(field)
  end
end

function queue.wake(head)
  if head then
    announce("0", ARG.channel .. ":" .. head)
  end
end

return queue
