-- Runs a function in a process of its own. The function may use no upvalues: it gets plain data as arguments, and
-- the globals `redlatch`, `expect`, `say(...)` (report to the spec) and `hear()` (wait for the spec's `tell`).
local process = require "spec.support.process"
local serialize = require "spec.support.serialize"

local unpack, load = table.unpack or unpack, loadstring or load
local REPORT = "report: "

local peer = {}

local function pack(...)
  return serialize { n = select("#", ...), ... }
end

local function unpacked(text)
  local values = assert(load("return " .. text))()
  return unpack(values, 1, values.n)
end

--- The function as a string for `load`.
function peer.dump(fn)
  for i = 1, debug.getinfo(fn, "u").nups do
    local name = debug.getupvalue(fn, i)
    assert(name == "_ENV", "a function for another process cannot use the outer local " .. name)
  end
  return string.dump(fn)
end

--- The child's side.
function peer.main(code, arguments)
  _G.redlatch, _G.expect = require "redlatch", require "spec.support.expect"
  _G.say = function(...)
    print(REPORT .. pack(...))
  end
  _G.hear = function()
    return unpacked(assert(io.read "*l"))
  end
  _G.say(assert(load(code))(unpacked(arguments)))
end

local Peer = {}
Peer.__index = Peer

--- Like `start`, with the options of `process.lua`.
function peer.start_with(options, fn, ...)
  local source = ('require("spec.support.peer").main(%s, %s)'):format(serialize(peer.dump(fn)), serialize(pack(...)))
  local child = process.lua(source, options)
  return setmetatable({ process = child, pid = child.pid }, Peer)
end

function peer.start(fn, ...)
  return peer.start_with({}, fn, ...)
end

--- The values of the child's next `say`. Raises with its output if it ends or stays quiet instead.
function Peer:hear(timeout)
  local line
  repeat
    line = self.process:read_line(timeout)
  until line:sub(1, #REPORT) == REPORT
  return unpacked(line:sub(#REPORT + 1))
end

function Peer:tell(...)
  self.process:write_line(pack(...))
end

--- Waits for a clean exit and returns the function's results.
function Peer:join(timeout)
  local status, output = self.process:wait(timeout or 60)
  if status ~= 0 then
    error(("the peer ended with status %d:\n%s"):format(status, output), 2)
  end
  return unpacked(output:match(".*" .. REPORT .. "([^\n]*)"))
end

function Peer:signal(name)
  self.process:signal(name)
end

function Peer:stop()
  self.process:stop()
end

return peer
