local takes = require("kinds.semaphore.lib.takes")
local late = require("client.lib.late")
local now_us = require("client.lib.now_us")
local count, no_count = require("client.lib.count")
if no_count then
  return no_count
end

local replies, free, key, page, marks, keep_until = {}, count or 0, nil, nil, nil, nil
-- Neighbours mostly have the same deadline and count, and reading a number is slow.
local deadline_text, deadline, too_late, wanted_text, wanted

-- A second copy's grant writes too, so that a WAIT after it covers the take.
local function close_page()
  if keep_until then
    takes.store(key, marks[1] and takes.add(page, takes.note(now_us), table.concat(marks)) or page, keep_until)
  end
end

for item = 1, ITEMS do
  if ITEM_KEY.takes ~= key then
    close_page()
    key, page, marks, keep_until = ITEM_KEY.takes, redis.call("GET", ITEM_KEY.takes) or "", {}, nil
  end
  if ITEM_ARG.deadline ~= deadline_text then
    deadline_text, deadline = ITEM_ARG.deadline, tonumber(ITEM_ARG.deadline)
    too_late = late(now_us / 1000, deadline)
  end
  if ITEM_ARG.count ~= wanted_text then
    wanted_text, wanted = ITEM_ARG.count, tonumber(ITEM_ARG.count)
  end

  local earlier, grant = page ~= "" and takes.find(page, ITEM_ARG.mark), nil
  if earlier then
    grant = earlier ~= "barred" and 0
  elseif wanted <= free and not too_late then
    free, marks[#marks + 1] = free - wanted, ITEM_ARG.mark
    grant = free
  end
  if grant and (keep_until or 0) < deadline + 10000 then
    keep_until = deadline + 10000
  end
  replies[item] = grant or too_late or { -1, math.max(free, 0), 0 }
end
close_page()
if count and free < count then
  redis.call("DECRBY", KEY.name, string.format("%d", count - free))
end
return replies
