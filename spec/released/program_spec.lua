local fixture = require "spec.support.fixture"
local process = require "spec.support.process"

describe("a program written against the releases", function()
  local rig = fixture()

  it("runs unchanged, and nothing else is printed", function()
    local args = {}
    for i, server in ipairs(rig.servers(3)) do
      args[i] = server.url
    end
    args[4] = "redis://127.0.0.1:" .. process.free_port()
    local program = process.lua('assert(loadfile "spec/released/program.lua")(...)', { args = args })
    assert.same({ 0, "done\n" }, { program:wait(120) })
  end)
end)
