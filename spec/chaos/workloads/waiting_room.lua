-- Visitors of a small waiting room. One is surely inside from the return of `enter` until they call `leave`, or their
-- stay could have ended.
local history = require "spec.chaos.history"

local CAPACITY, STAY, ASKS = 2, 0.5, 3
-- For the rates of two clocks, and for whole milliseconds.
local SLACK = 0.005

local function visit(actor)
  local name, id, now = actor:shared "room", actor:unique(), actor.redlatch.now
  local room, asked_at = actor.client:waiting_room(name), now()
  if not actor:set_up(name, room, { capacity = CAPACITY, stay = STAY, grace = 0.2, keep = 0 }) then
    return false
  end
  local inside
  for _ = 1, ASKS do
    local answer = actor:did("enter", room:enter(id))
    inside = answer and answer.state == "inside"
    if inside then
      break
    end
    actor.redlatch.sleep(0.002)
  end
  if inside then
    local from = now()
    actor.redlatch.sleep(0.002)
    actor:record("visit", name, ("%.6f"):format(from), ("%.6f"):format(asked_at + STAY - SLACK), CAPACITY)
  end
  return actor:did("leave", room:leave(id)) ~= nil and inside
end

local function check(events, report)
  for _, visits in pairs(history.per_resource(events, { visit = true })) do
    table.sort(visits, function(a, b)
      return a.from < b.from
    end)
    local inside = {}
    for _, newest in ipairs(visits) do
      inside[#inside + 1] = newest
      for at = #inside, 1, -1 do
        if math.min(inside[at].time, inside[at].ends) <= newest.from then
          table.remove(inside, at)
        end
      end
      if #inside > newest.capacity then
        report(("%s had %d inside"):format(newest.resource, #inside), inside[1], newest)
        break
      end
    end
  end
end

return {
  actions = { waiting_room = visit },
  events = { visit = { "resource", "from", "ends", "capacity" } },
  checks = { room = check },
}
