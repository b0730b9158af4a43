-- A waiting room in which nothing runs out, so that each result follows from the calls before it. Its state is
-- "<capacity> <admitted> <those inside> <those in line>", with a letter for each visitor.
local history = require "spec.sim.history"

local feature = { weight = 0.6, actions = {}, weights = { enter = 4, drop_in = 4, leave = 2, configure = 0.7 } }
local actions = feature.actions

local VISITORS, LIMIT, LONG = { "a", "b", "c", "d", "e", "f" }, 3, 1000000

function feature.setup(task)
  local capacity, room = task.random.integer(0, 2), task.client:waiting_room "room"
  task.world:check(select(3, room:enter "a") == "no_room", "a room gives no_room until it is set up")
  local rules = { capacity = capacity, limit = LIMIT, stay = LONG, grace = LONG }
  task.world:check(room:init(rules) == true and room:init(rules) == false, "a room is set up once")
  local state = { history = history(task.world, capacity .. " 0  "), asking = {}, under_way = 0 }
  -- An enter that is sent again may run again while its call lasts. So each further request with its id may be that.
  task.world:server():watch("room:redlatch:line", function(request)
    for _, entry in ipairs(state.history.entries) do
      local asking = state.asking[entry]
      if asking and request:find("\n" .. asking.id .. "\r", 1, true) then
        asking.runs = asking.runs + 1
        if asking.runs > 1 and #asking < 2 then
          local copy = state.history:begin(entry.apply, entry.title)
          asking[#asking + 1], copy.from = copy, entry.from
        end
      end
    end
  end)
  return state
end

-- Makes a call. `rule(room)` changes the model and gives the result in words, as `describe(result)` does.
local function perform(task, state, rule, describe, method, ...)
  -- The orders that the history must try multiply with each task that is under way.
  if not task.has_turn then
    if state.under_way >= 4 then
      return
    end
    task.has_turn, state.under_way = true, state.under_way + 1
    task:defer(function()
      state.under_way = state.under_way - 1
    end)
  end
  local function effect(before)
    local capacity, admitted, inside, line = before:match "^(%d+) (%d+) (%l*) (%l*)$"
    local room = { capacity = tonumber(capacity), admitted = tonumber(admitted), inside = inside, line = line }
    local expected = rule(room)
    return ("%d %d %s %s"):format(room.capacity, room.admitted, room.inside, room.line), expected
  end
  local room, title = task.client:waiting_room "room", ("%s of %s"):format(method, task.name)
  local entry = state.history:begin(effect, title)
  state.asking[entry] = method == "enter" and { id = ..., runs = 0 } or nil
  local result, message, code = room[method](room, ...)
  task.run:expect(code, "full", "not_inside")
  local refusal = (code == "full" or code == "not_inside") and message
  for _, copy in ipairs(state.asking[entry] or {}) do
    copy:ended(code == "unavailable" and code or "unknown")
  end
  state.asking[entry] = nil
  entry:ended(not refusal and code or nil, function(before)
    local after, expected = effect(before)
    return (refusal or describe(result)) == expected and after or nil
  end)
end

local function describe_visit(visit)
  return visit.state == "waiting" and visit.place or visit.state
end

function actions.enter(task, state, id)
  id = id or task.random.pick(VISITORS)
  perform(task, state, function(room)
    if room.inside:find(id) then
      return "inside"
    elseif not room.line:find(id) then
      if #room.line >= LIMIT then
        return "full"
      end
      room.line = room.line .. id
    end
    local place = room.line:find(id)
    if place > room.capacity - #room.inside then
      return place
    end
    room.line, room.inside, room.admitted = room.line:gsub(id, ""), room.inside .. id, room.admitted + 1
    return "inside"
  end, describe_visit, "enter", id)
end

function actions.leave(task, state, id)
  id = id or task.random.pick(VISITORS)
  perform(task, state, function(room)
    local had_place = (room.inside .. room.line):find(id) ~= nil
    room.inside, room.line = room.inside:gsub(id, ""), room.line:gsub(id, "")
    return tostring(had_place)
  end, tostring, "leave", id)
end

function actions.drop_in(task, state)
  local id = task.random.pick(VISITORS)
  actions.enter(task, state, id)
  actions.leave(task, state, id)
end

function actions.check(task, state)
  local id = task.random.pick(VISITORS)
  local call = task.random.pick { { "check", id }, { "extend", id, LONG } }
  perform(task, state, function(room)
    return room.inside:find(id) and "inside" or "not_inside"
  end, describe_visit, table.unpack(call))
end

function actions.configure(task, state)
  local capacity = task.random.integer(0, 3)
  perform(task, state, function(room)
    room.capacity = capacity
    return "true"
  end, tostring, "configure", { capacity = capacity })
end

function actions.rules(task, state)
  perform(task, state, function(room)
    return room.capacity
  end, function(rules)
    return rules.capacity
  end, "rules")
end

function actions.counts(task, state)
  perform(task, state, function(room)
    return ("%d %d %d"):format(#room.line, #room.inside, room.admitted)
  end, function(counts)
    return ("%d %d %d"):format(counts.waiting, counts.inside, counts.admitted)
  end, "counts")
end

function feature.finish(task, state)
  actions.counts(task, state)
  task.world:check(task.client:waiting_room("room"):delete() == true, "delete finds what is there")
  state.history:check "a room keeps its line in order, and no late copy undoes a later call"
end

return feature
