-- The world of the spec that is running, and the spec's own process in it.
local new_world = require "spec.sim.world"

local stage = {}

-- The processes of one machine have one clock.
local CLOCK_AT_START = 1000000000
local LONGEST_SPEC = 3600

local world, main

function stage.new_process()
  return stage.world():process { offset = CLOCK_AT_START, keeps_all = true }
end

function stage.world()
  if not world then
    world = new_world { trace = {}, latency = 0.00005 }
    world.last_server, main = 0, stage.new_process()
    world:after(LONGEST_SPEC, function()
      world:fail "the spec ends"
    end)
  end
  return world
end

--- The process of whoever is running: a peer's, or the spec's.
function stage.process()
  local task = stage.world().task
  return task and task.process or main
end

--- Raises if a peer or the simulator has found something wrong, such as a leak.
function stage.clear()
  local ended = world
  world = nil
  if ended then
    ended:close()
    assert(not ended.failure or error(ended:report(), 0))
  end
end

return stage
