-- What this process is using, from Linux's /proc.
local lfs = require "lfs"

local usage = {}

--- The entries of a folder, without "." and "..".
function usage.entries(path)
  local names = {}
  for name in lfs.dir(path) do
    names[#names + 1] = name:match "^[^.].*"
  end
  return names
end

function usage.descriptors()
  return #usage.entries "/proc/self/fd"
end

function usage.threads()
  return #usage.entries "/proc/self/task"
end

--- Bytes that malloc has handed out, once the collector has done all it can.
function usage.heap_bytes()
  for _ = 1, 4 do
    collectgarbage()
  end
  return require("embedder").heap_bytes()
end

return usage
