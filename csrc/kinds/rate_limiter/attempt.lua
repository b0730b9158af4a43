-- A take is its own record: a second copy of the request finds it, and makes it count from now, when the caller hears.
local late = require("client.lib.late")
local window, refusal = require("kinds.rate_limiter.lib.window")
if refusal then
  return refusal
end

local take, takes_key, rate, now = window.take, window.takes_key, window.rate, window.now
local replies, records, counts, items, LONGEST_READ = {}, {}, {}, ITEMS, 500
for item = 1, items do
  records[item] = ITEM_KEY.record
end
-- Neighbours mostly have the same deadline and count, and reading a number is slow.
local any_barred, any_judged, deadline, too_late, count =
  redis.call("EXISTS", unpack(records)) > 0, false, nil, nil, nil
for item = 1, items do
  if ITEM_ARG.deadline ~= deadline then
    deadline, too_late = ITEM_ARG.deadline, late(now, ITEM_ARG.deadline)
  end
  count, counts[item] = ITEM_ARG.count, ITEM_ARG.count == count and counts[item - 1] or tonumber(ITEM_ARG.count)
  replies[item] = too_late
    or any_barred and redis.call("EXISTS", records[item]) == 1 and { -1, 0, 0 }
    or counts[item] > rate and { ok = string.format("config a rate of %d can never grant %s permits", rate, count) }
  any_judged = any_judged or not replies[item]
end
if not any_judged then
  return replies
end

local longest, windows = window.interval, ""
if window.stored.windows ~= "" or (window.stored.interval or 0) > longest then
  local longer_windows = require("kinds.rate_limiter.lib.longer_windows")
  longest, windows = longer_windows(window.stored, window.interval, now)
end

-- `lapsed` takes are outside the caller's window. The `stale` ones are outside every window, and may go.
local lapsed = window.takes_until(window.start)
local stale = longest == window.interval and lapsed or window.takes_until(now - longest)
local slow_to_sum = window.permits > window.takes and math.min(lapsed, window.takes - lapsed) > LONGEST_READ
local swept = math.min(stale, slow_to_sum and LONGEST_READ or math.max(64, 2 * items))
if swept > 0 then
  local permits = window.permits == window.takes and swept or window.sum(0, swept - 1)
  redis.call("ZREMRANGEBYRANK", takes_key, "0", string.format("%d", swept - 1))
  window.takes, lapsed = window.takes - swept, lapsed - swept
  window.permits = window.takes > 0 and math.max(window.permits - permits, window.takes) or 0
end

-- When the oldest takes in the window come to `permits`; or sooner, if that is too far to read. Those that this script
-- makes are not stored yet.
local times, page, any_ahead = {}, nil, false
local function time_of(permits)
  if window.permits == window.takes then
    return lapsed + permits <= window.takes and window.time_at(lapsed + permits - 1) or now
  end
  local most = math.min(permits, LONGEST_READ)
  if not page or page.most < most then
    page =
      redis.call("ZRANGE", takes_key, string.format("%d", lapsed), string.format("%d", lapsed + most - 1), "WITHSCORES")
    page.most = most
  end
  for at = 1, #page, 2 do
    permits = permits - take.permits(page[at])
    if permits <= 0 or at == 2 * LONGEST_READ - 1 then
      return tonumber(page[at + 1])
    end
  end
  return now
end

local again = slow_to_sum and stale > swept and { err = "REDLATCH_AGAIN sweeping" }
local free, score = again or rate - window.used(lapsed), nil
local added, size, new_takes, new_permits = {}, 0, 0, 0
for item = 1, items do
  replies[item] = replies[item] or again
  if not replies[item] then
    local wanted = counts[item]
    local member = take.spell(ITEM_ARG.id, wanted)
    local taken_at = window.takes > 0 and redis.call("ZSCORE", takes_key, member)
    local counted = taken_at and taken_at + 0 > window.start
    if counted or wanted <= free then
      free, score = counted and free or free - wanted, score or string.format("%.3f", now)
      added[size + 1], added[size + 2], size = score, member, size + 2
      if not taken_at then
        new_takes, new_permits = new_takes + 1, new_permits + wanted
      end
      replies[item] = free > 0 and free or 0
    else
      local time = times[wanted - free] or time_of(wanted - free)
      times[wanted - free], any_ahead = time, any_ahead or time > now
      replies[item] = { (time < now and time or now) - window.start, free > 0 and free or 0, 0 }
    end
  end
end

if any_ahead then
  local pull_back = require("client.lib.pull_back")
  pull_back(takes_key, math.ceil(now))
end
if size > 0 then
  redis.call("ZADD", takes_key, unpack(added))
  window.takes, window.permits = window.takes + new_takes, window.permits + new_permits
end
local store = require("kinds.rate_limiter.lib.store")
store(window, longest, windows, size > 0 or swept > 0)
return replies
