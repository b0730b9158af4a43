local take = require("kinds.semaphore.lib.take")
local late = require("client.lib.late")
local now_us = require("client.lib.now_us")
local count, no_count = require("client.lib.count")
local pcall_redis, replies, free, items = redis.pcall, {}, count or 0, ITEMS
-- Neighbours mostly have the same deadline and count, and reading a number is slow.
local deadline, failure, record_end, wanted_text, wanted, note, none_recorded

local function none_has_record(first)
  local records = {}
  for item = first, items do
    records[item - first + 1] = ITEM_KEY.record
  end
  return redis.call("EXISTS", unpack(records)) == 0
end

for item = 1, items do
  if ITEM_ARG.deadline ~= deadline then
    deadline = ITEM_ARG.deadline
    local ends = tonumber(deadline)
    failure, record_end = late(now_us / 1000, ends) or no_count, string.format("%d", ends + 10000)
  end
  if ITEM_ARG.count ~= wanted_text then
    wanted_text, wanted = ITEM_ARG.count, tonumber(ITEM_ARG.count)
  end

  local fits, stored = wanted <= free and not failure, nil
  if fits then
    note = note or take.note(now_us)
    stored = pcall_redis("SET", ITEM_KEY.record, note, "NX", "PXAT", record_end)
  elseif none_recorded == nil and item < items then
    none_recorded = none_has_record(item)
  end
  if stored and stored.ok then
    free = free - wanted
    replies[item] = free
  else
    replies[item] = not none_recorded and take.find(ITEM_KEY.record, record_end, now_us)
      or stored
      or failure
      or { -1, math.max(free, 0), 0 }
  end
end
if count and free < count then
  redis.call("DECRBY", KEY.name, string.format("%d", count - free))
end
return replies
