-- The client's instructions for one acquire and release, counted by callgrind, which the machine's load cannot change.
local process = require "spec.support.process"

local FEW, MANY = 500, 2500

local PROGRAM = [[
local lock = assert(require("redlatch").new(arg[1])):lock("bench:lock")
for _ = 1, tonumber(arg[2]) do
  assert(assert(lock:acquire()):release())
end]]

local function count(url, cycles, env)
  local dir = process.temp_dir()
  local program, profile = process.write_file(dir .. "/cycles.lua", PROGRAM), "--callgrind-out-file=" .. dir .. "/out"
  local argv = { "valgrind", "--tool=callgrind", profile, "lua5.4", program, url, cycles }
  local status, output = process.run(argv, { env = env })
  assert(status == 0, output)
  return tonumber(output:match "Collected : (%d+)")
end

-- The difference of two runs leaves out starting and connecting.
local function prepare(trial)
  trial:in_each_build({ id = "redlatch", label = "redlatch", ours = true }, function(contender)
    trial:enter(contender, function()
      local url, env = trial.server.url, contender.env
      return { instructions = (count(url, MANY, env) - count(url, FEW, env)) / (MANY - FEW) }
    end)
  end)
end

return {
  name = "instructions",
  title = "One acquire and release",
  max_rounds = 1,
  prepare = prepare,
  columns = { { "instructions", "Client instructions, outside the kernel" } },
  targets = {},
}
