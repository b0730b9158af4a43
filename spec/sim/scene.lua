-- Written scenes, for busted: `it("...", scene(function(world) ... end))` runs the function as a task on virtual time.
-- A failure shows the end of the trace. The options are those of world.lua.
local new_world = require "spec.sim.world"

return function(play, options)
  return function()
    local settings = { trace = {} }
    for name, value in pairs(options or {}) do
      settings[name] = value
    end
    local world = new_world(settings):play(play)
    if world.failure then
      error(world:report(), 0)
    end
  end
end
