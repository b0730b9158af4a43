-- A holder can stall between checking its lock and writing. Redis cannot refuse a write that goes elsewhere, so the
-- store has to: it remembers the highest token that it has seen. Here the store is a file. In SQL the same check is
--   UPDATE reports SET body = $1, token = $2 WHERE id = $3 AND token <= $2
local lfs = require "lfs"
local redlatch = require "redlatch"

local path = os.tmpname()

-- The store is a log whose last line counts. The file lock makes the check and the write one step.
local function write_report(token, text)
  local file = assert(io.open(path, "a+"))
  assert(lfs.lock(file, "w"))
  file:seek("set")
  local highest = 0
  for line in file:lines() do
    highest = tonumber(line:match("^%d+"))
  end
  local accepted = token >= highest
  if accepted then
    assert(file:write(("%d %s\n"):format(token, text)))
  end
  assert(file:close())
  print(("token %d writes %q: %s"):format(token, text, accepted and "accepted" or "refused"))
end

local function report_lock()
  local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
  return client:lock("report:lock", { fenced = true })
end

-- A short lease without renewal stands in for a process that is paused for longer than its lease.
local stalled = assert(report_lock():acquire { wait = 5, lease = 0.5, renew = false })
write_report(stalled:token(), "draft")

assert(report_lock():with(5, function(hold)
  write_report(hold:token(), "final")
end))

write_report(stalled:token(), "stale draft")
os.remove(path)
