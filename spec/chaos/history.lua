-- The record of a chaos run: one file per actor, one line per event. A line is the monotonic time, the kind, and the
-- kind's fields. Each line is written at once, so that a killed actor leaves all that it knew.
local history = {}

local Writer = {}
Writer.__index = Writer

--- The fields of each kind of event. The last one takes the rest of the line.
local FIELDS = {
  op = { "name", "code", "message" }, -- a call to the library returned
  hold = { "id", "resource", "weight", "capacity" }, -- what the hold `id` excludes others from
  valid = { "id", "deadline" }, -- the hold promised to be valid from now until the deadline
  yield = { "id" }, -- the holder is about to release or shorten it, which withdraws that promise
  invalid = { "id" },
  token = { "resource", "value" },
  write = { "resource", "value" }, -- a guarded write of the counter's next value was acknowledged
  final = { "resource", "value" },
  open = { "resource", "value" }, -- a semaphore or latch that only this actor changes
  change = { "resource", "delta", "code" },
  balance = { "resource", "value" },
  stock = { "resource", "initial", "limit" },
  cancelling = { "resource", "id" },
  order = { "resource", "id", "state" }, -- as a buyer was told
  stored = { "resource", "id", "buyer", "count", "state" }, -- as the final audit found it
  counts = { "resource", "available", "reserved", "sold" },
  fault = { "description" },
  healed = { "actors" },
  finished = {},
  failure = { "description" },
}

function history.writer(dir, actor)
  local file = assert(io.open(("%s/%s.history"):format(dir, actor), "a"))
  file:setvbuf "line"
  return setmetatable({ file = file }, Writer)
end

function Writer:record(time, kind, ...)
  local words = { ("%.6f"):format(time), kind, ... }
  self.file:write(table.concat(words, " "):gsub("\n", " | ") .. "\n")
end

local patterns = {}
for kind, fields in pairs(FIELDS) do
  patterns[kind] = "^" .. ("(%S*) ?"):rep(math.max(#fields - 1, 0)) .. "(.*)"
end

local function assign(event, fields, ...)
  for i, name in ipairs(fields) do
    local text = select(i, ...)
    event[name] = tonumber(text) or text
  end
  return event
end

--- The event that `actor` recorded as `line`.
function history.parse(actor, line)
  local time, kind, rest = line:match "^(%S+) (%S+) ?(.*)"
  local event = { actor = actor, time = tonumber(time), kind = kind, line = line }
  return assign(event, assert(FIELDS[kind], line), rest:match(patterns[kind]))
end

--- All events in `dir`. Those of one actor keep their order.
function history.read(dir)
  local events = {}
  for name in require("lfs").dir(dir) do
    local actor = name:match "^(.*)%.history$"
    if actor then
      for line in io.lines(dir .. "/" .. name) do
        events[#events + 1] = history.parse(actor, line)
      end
    end
  end
  return events
end

return history
