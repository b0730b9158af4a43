-- Long work under a lock, in steps, that stops before anyone else can be granted the lock.
-- Usage: lua worker.lua NAME STEPS. `make cut-off` runs two and cuts one off from Redis.
local redlatch = require "redlatch"

local name, steps = arg[1] or "worker", tonumber(arg[2]) or 10
local LONGEST_STEP = 0.5

local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
local lock = client:lock("report:lock", { lease = 2 })

local function say(event)
  print(("%.3f %s %s"):format(redlatch.now(), name, event))
  io.flush()
end

local function work(hold)
  say("has the lock")
  for step = 1, steps do
    -- remaining() asks no server: it counts down from the last renewal that Redis confirmed.
    if hold:remaining() < LONGEST_STEP then
      return say(("stops after %d steps: the lock is about to run out"):format(step - 1))
    end
    redlatch.sleep(0.1) -- one step of the work
  end
  say(("finishes all %d steps"):format(steps))
end

local ok, err = lock:with(30, work)
assert(ok ~= nil, err) -- nil: the work never began. false: it did, and the lock was lost meanwhile.
