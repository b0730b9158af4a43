-- Runs a function in a process of its own. Of the locals around it, the function may use only required modules. It
-- gets plain data as arguments, and the globals `redlatch`, `expect`, `say(...)` (report to the spec) and `hear()`
-- (wait for the spec's `tell`).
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

local function module_name(value)
  for name, module in pairs(package.loaded) do
    if rawequal(module, value) and type(value) ~= "boolean" then
      return name
    end
  end
end

--- The function as a chunk for `load`: calling the loaded chunk calls the function.
function peer.dump(fn)
  local lines = { ("local fn = assert((loadstring or load)(%s))"):format(serialize(string.dump(fn))) }
  for i = 1, debug.getinfo(fn, "u").nups do
    local name, value = debug.getupvalue(fn, i)
    local module = name == "_ENV" and "_G" or module_name(value)
    assert(module, "a function for another process cannot use the outer local " .. name)
    lines[i + 1] = ("debug.setupvalue(fn, %d, (require(%s)))"):format(i, serialize(module))
  end
  return table.concat(lines, "\n") .. "\nreturn fn(...)"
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
