-- Returns the replies for the calls of a batch that are late or have a record, and the list of the other calls.
return function(now)
  local late = require("client.lib.late")
  local replies, calls, records, count, in_time = {}, {}, {}, 0, nil
  for item = 1, ITEMS do
    records[item] = ITEM_KEY.record
  end
  local any_recorded = redis.call("EXISTS", unpack(records)) > 0
  for item = 1, #records do
    local earlier = any_recorded and redis.call("GET", records[item])
    if earlier then
      replies[item] = tonumber(earlier) or string.find(earlier, "^%l%l") and { ok = earlier } or earlier
    elseif ITEM_ARG.deadline == in_time or not late(now, ITEM_ARG.deadline) then
      replies[item], calls[count + 1], count, in_time = false, item, count + 1, ITEM_ARG.deadline
    else
      replies[item] = late(now, ITEM_ARG.deadline)
    end
  end
  return replies, calls
end
