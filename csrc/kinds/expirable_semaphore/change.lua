local semaphore, held, action = KEY.name, KEY.held, ARG.action
local permits = require("hold.lib.permits")
local at_most_once = require("client.lib.at_most_once")
local free, no_count = require("client.lib.count")
local held_set = require("kinds.expirable_semaphore.lib.held_set")

local wrong_type, twins = no_count or held_set.wrong_type(), held_set.twins()
if wrong_type or (twins and action ~= "delete") then
  return wrong_type or twins
end

if action == "capacity" then
  return (free or 0) + redis.call("ZCARD", held)
elseif action == "available" then
  local now = require("client.lib.now")
  local lapsed = redis.call("ZCOUNT", held, "-inf", string.format("%d", now))
  return (free or lapsed > 0) and (free or 0) + lapsed
end

local NOT_OUT = { ok = "not_owner no such permit is out: its id is unknown, expired or released already" }

-- The members that ARG.permits joins, and their ends; or nil, unless all of them are out.
local function listed(now)
  local members, ends = {}, {}
  for at = 1, #ARG.permits, 16 do
    local member = string.sub(ARG.permits, at, at + 15)
    local its_end = tonumber(redis.call("ZSCORE", held, member)) or 0
    if its_end <= now or (ends[member] and action == "release") then
      return nil
    end
    members[#members + 1], ends[member] = member, its_end
  end
  return members, ends
end

local function release(now)
  local members = listed(now)
  for _, member in ipairs(members or {}) do
    redis.call("ZREM", held, member)
  end
  return members and #members
end

local function extend(now)
  local changes, members, ends = {}, listed(now)
  for _, member in ipairs(members or {}) do
    if ends[member] < now + ARG.span then
      changes[#changes + 1] = string.format("%d", now + ARG.span)
      changes[#changes + 1] = member
    end
  end
  permits.add(held, changes)
  return members and 1 or NOT_OUT
end

return at_most_once(function(now)
  local more
  if action == "delete" then
    redis.call("DEL", KEY.presences)
    return math.max(redis.call("DEL", semaphore), twins and 0 or held_set.delete())
  elseif action == "init" and free then
    held_set.claim()
    return 0
  elseif action == "extend" then
    return extend(now)
  elseif action == "release" then
    more = release(now)
  else
    more = ARG.amount - (free or 0) - redis.call("ZCARD", held)
  end
  if not more then
    return NOT_OUT
  end
  held_set.claim()
  free = redis.call("INCRBY", semaphore, string.format("%d", more))
  if more > 0 then
    local pool = require("kinds.expirable_semaphore.lib.pool")
    pool.pass_on(free)
  end
  return 1
end, action == "release" or action == "extend" or action == "delete")
