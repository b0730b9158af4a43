-- Runs a spec's body inside a cqueues controller.
local cqueues = require "cqueues"

--- Calls `body(spawn)` and runs until every coroutine has ended. Raises the first error of any of them.
return function(body)
  local controller = cqueues.new()
  local function spawn(fn, ...)
    controller:wrap(fn, ...)
  end
  spawn(body, spawn)
  local ok, err = controller:loop(60)
  if not ok then
    error(err, 0)
  end
  assert(controller:empty(), "a coroutine is still waiting")
end
