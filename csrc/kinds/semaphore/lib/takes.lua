-- A take counts once by its record. A key for each would be most of its cost, so a hundred consecutive ids of a client
-- share a page, where a mark such as "<07" stands for an id. A page is lines of a note and its marks. The note is the
-- second of those takes and what KEY.replaced held; or else "barred".
local takes = {}

function takes.find(page, mark)
  local at = string.find(page, mark, 1, true)
  return at and string.match(string.sub(page, 1, at), ".*\n([^<]*)")
end

function takes.add(page, note, marks)
  local head = "\n" .. note
  local at = string.find(page, head .. "<", 1, true)
  return page .. (at and not string.find(page, "\n", at + 1, true) and marks or head .. marks)
end

function takes.note(now_us)
  return string.format("%d ", now_us / 1000000) .. (redis.call("GET", KEY.replaced) or "")
end

-- Before its lines a page has its expiry time, which only rises, and in steps, so that most takes only append.
function takes.store(key, page, ends)
  local stored = string.match(page, "^%d*")
  if stored == "" or stored + 0 < ends then
    local raised = string.format("%d", ends - ends % 100 + 100)
    stored, page = raised, raised .. string.sub(page, #stored + 1)
  end
  redis.call("SET", key, page, "PXAT", stored)
end

return takes
