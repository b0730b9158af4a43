local taker = require("kinds.semaphore.lib.take")
local take = taker(require("client.lib.now_us"))
local count, no_count = require("client.lib.count")
local replies, free, items, none_recorded, refusal = {}, count or 0, ITEMS, nil, nil

local function no_record_from(first)
  local records = {}
  for item = first, items do
    records[item - first + 1] = ITEM_KEY.record
  end
  return redis.call("EXISTS", unpack(records)) == 0
end

for item = 1, items do
  local wanted = tonumber(ITEM_ARG.count)
  if wanted > free and none_recorded == nil then
    none_recorded = no_record_from(item)
  end
  local reply = take(ITEM_KEY.record, ITEM_ARG.deadline, wanted <= free, no_count, wanted > free and none_recorded)
  if reply == true then
    free, reply, refusal = free - wanted, free - wanted, nil
  elseif not reply then
    refusal = refusal or { -1, math.max(free, 0), 0 }
  end
  replies[item] = reply or refusal
end
if count and free < count then
  redis.call("DECRBY", KEY.name, string.format("%d", count - free))
end
return replies
