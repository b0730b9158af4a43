-- What the make targets share: private servers, and example programs run against them. The specs' rig starts these, and
-- ends them when this process ends, however it does.
local process = require "spec.support.process"

local stage = { is_paused = (os.getenv("PAUSE") or "") ~= "" }

--- Starts an example in a process of its own, pointed at `url`.
function stage.start(url, script, ...)
  return process.spawn({ process.interpreter, "examples/" .. script, ... }, { env = { REDIS_URL = url } })
end

--- Waits for a program to end and returns its output. Raises if it failed.
function stage.finish(program)
  local status, output = program:wait(120)
  assert(status == 0, output)
  return output
end

--- With PAUSE set, waits for Enter, so that there is time to look around.
function stage.pause(purpose)
  if stage.is_paused then
    io.write("Press Enter to ", purpose, ". ")
    io.flush()
    io.read()
  end
end

io.stdout:setvbuf("line")

return stage
