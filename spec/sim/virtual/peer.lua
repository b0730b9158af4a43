-- spec/support/peer.lua, on virtual time. The function runs as a task of a simulated process.
local stage = require "spec.sim.virtual.stage"
local wait = require "spec.support.wait"

local peer = {}

local Peer, Child = {}, {}
Peer.__index, Child.__index = Peer, Child

local TIME_TO_START = 0.005

local function take(list, timeout, what)
  local values = wait.for_(function()
    return table.remove(list, 1)
  end, timeout, what)
  return table.unpack(values, 1, values.n)
end

_G.redlatch, _G.expect = require "redlatch", require "spec.support.expect"

function _G.say(...)
  table.insert(stage.process().child.said, table.pack(...))
end

function _G.hear()
  return take(stage.process().child.told, math.huge)
end

function peer.start(fn, ...)
  local process, arguments = stage.new_process(), table.pack(...)
  local child = setmetatable({ process = process, said = {}, told = {} }, Child)
  process.child = child
  process:spawn(function(task)
    task.world:sleep(TIME_TO_START)
    child.results = table.pack(fn(table.unpack(arguments, 1, arguments.n)))
    table.insert(child.said, child.results)
    task.world:after(0, function()
      process:exit()
      child.exit_status = child.exit_status or 0
    end)
  end)
  return setmetatable({ process = child }, Peer)
end

function peer.start_with(options, ...)
  assert(not next(options), "a simulated process takes no options")
  return peer.start(...)
end

function Child:status()
  return self.exit_status
end

function Child:poll_line()
  return table.remove(self.said, 1)
end

function Child:wait(timeout)
  return wait.for_(function()
    return self.exit_status
  end, timeout or 30, "the peer to end")
end

function Peer:hear(timeout)
  return take(self.process.said, timeout or 20, "the peer to report")
end

function Peer:tell(...)
  table.insert(self.process.told, table.pack(...))
end

function Peer:join(timeout)
  assert(self.process:wait(timeout or 60) == 0, "the peer was killed")
  return table.unpack(self.process.results, 1, self.process.results.n)
end

function Peer:signal(name)
  local child = self.process
  if name == "STOP" then
    child.go_on = child.go_on or child.process:pause()
  elseif name == "CONT" and child.go_on then
    child.go_on = child.go_on()
  elseif name ~= "CONT" and not child.exit_status then
    assert(name == "KILL" or name == "TERM", "a simulated process handles no signal")
    child.process:kill()
    child.exit_status = name == "KILL" and 137 or 143
  end
end

function Peer:stop()
  self:signal "TERM"
end

return peer
