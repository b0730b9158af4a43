-- Written scenes, for busted: `it("...", scene(function(world) ... end))` runs the function as a task on virtual time.
-- A failure shows the end of the trace. The options are those of world.lua.
local new_world = require "spec.sim.world"

local SHOWN_LINES = 40

return function(play, options)
  return function()
    local settings = { trace = {} }
    for name, value in pairs(options or {}) do
      settings[name] = value
    end
    local world = new_world(settings, play)
    local failure, lines = world.failure, world.lines or {}
    if failure then
      local ending = table.concat(lines, "\n", math.max(#lines - SHOWN_LINES, 1))
      local raised = type(failure.raised) == "table" and failure.raised.message
      error(("%s\n%s\n%s"):format(raised or failure.promise, failure.detail, ending), 0)
    end
  end
end
