-- A room named "room" for each spec, and ways to let time pass in it without waiting.
local busted = require "busted"
local fixture = require "spec.support.fixture"

-- Adds to one of the numbers in the room's state.
local SHIFT = [[
  local state, at = redis.call("HGET", KEYS[1], "state"), 8 * ARGV[1]
  local number = struct.pack("<d", struct.unpack("<d", state, at - 7) + ARGV[2])
  redis.call("HSET", KEYS[1], "state", string.sub(state, 1, at - 8) .. number .. string.sub(state, at + 1))
  return 1]]

return function()
  local rig = fixture()

  busted.before_each(function()
    rig.room = rig.client({ io_timeout = 30 }):waiting_room "room"
  end)

  function rig.now()
    local time = rig.server:call "TIME"
    return time[1] + time[2] / 1e6
  end

  --- As if the room had served others for so long.
  function rig.serve_for(seconds)
    rig.server:call("EVAL", SHIFT, 1, "room", 2, seconds * 1000)
  end

  --- As if nobody had asked for so long.
  function rig.be_silent_for(seconds)
    rig.server:call("EVAL", SHIFT, 1, "room", 1, -seconds * 1000)
  end

  --- Has each id enter in turn, and returns their places, with the state for one that has none.
  function rig.places(...)
    local places = {}
    for at, id in ipairs { ... } do
      local visit, _, code = rig.room:enter(id)
      places[at] = visit and (visit.place or visit.state) or code
    end
    return table.concat(places, " ")
  end

  --- Has the visitors 1 to `count` enter in turn, and returns their visits.
  function rig.crowd(count)
    local visits = {}
    for id = 1, count do
      visits[id] = assert(rig.room:enter(id))
    end
    return visits
  end

  return rig
end
