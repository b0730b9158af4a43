--- Puts objects into words. Everything that came from Redis is escaped here.
local printable = require("redlatch.command.text").printable

local words = {}

local COUNTS = { "count", "available", "inside", "capacity", "reserved", "sold", "waiting", "admitted", "rate", "per" }
local ROLLED_BACK = "STOPPED: Redis has lost orders. Put the count right, then call stock:reopen()"

---@param party redlatch.command.Party
---@return string
function words.party(party)
  if party.id:find("^[^:]*:0%f[%D]") then
    return "a ticket that waits to be resumed"
  elseif not party.label then
    return printable(party.id)
  end
  return ("%s (pid %d on %s)"):format(printable(party.label), party.pid, printable(party.host))
end

---@param object redlatch.command.Object
---@return string
function words.kind(object)
  return object.mode and object.mode .. " lock" or (object.kind:gsub("_", " "))
end

---@param object redlatch.command.Object
---@return string
function words.summary(object)
  local parts = {}
  if object.counts then
    for _, name in ipairs(COUNTS) do
      parts[#parts + 1] = object.counts[name] and ("%s %.16g"):format(name, object.counts[name])
    end
    parts[#parts + 1] = (object.waiters or 0) > 0 and object.waiters .. " waiting" or nil
    parts[#parts + 1] = object.rolled_back and ROLLED_BACK or nil
    return table.concat(parts, ", ")
  end
  parts[1] = "held by " .. words.party(object.holders[1])
  parts[1] = parts[1] .. (object.holders[2] and (" and %d more"):format(#object.holders - 1) or "")
  parts[2] = ("%.1f s left"):format(object.remaining)
  parts[3] = object.waiters > 0 and object.waiters .. " waiting" or nil
  return table.concat(parts, ", ")
end

---@param object redlatch.command.Object
---@return string
function words.details(object)
  local lines = {}
  local function add(title, value)
    lines[#lines + 1] = ("%-10s "):format(title) .. value
  end
  local function add_parties(title, parties)
    for _, party in ipairs(parties) do
      local permits = party.permits and ("%d by "):format(party.permits) or ""
      add(title, permits .. words.party(party) .. (party.label and "  " .. printable(party.id) or ""))
    end
  end
  add("name", printable(object.name))
  add("kind", object.kind == "count" and "semaphore, latch or other count" or words.kind(object))
  if object.counts then
    for _, name in ipairs(COUNTS) do
      if object.counts[name] then
        add(name, ("%.16g"):format(object.counts[name]))
      end
    end
  end
  if object.holders and object.holders[1] then
    add_parties("holder", object.holders)
    add("remaining", ("%.1f s"):format(object.remaining))
  end
  if object.holders and (object.holders[1] or object.waiters > 0) then
    add("waiters", object.waiters)
    add_parties("waiting", object.waiting)
  end
  if object.rolled_back then
    add("state", ROLLED_BACK)
  end
  if object.period then
    local ends = os.date("!%Y-%m-%d %H:%M:%S", math.floor(object.period.ends + 0.5))
    add("period", "has had its run; the next begins at " .. ends .. " UTC")
  end
  if object.kept then
    add("value", ("is kept for %.1f s more"):format(object.kept))
  end
  return table.concat(lines, "\n")
end

return words
