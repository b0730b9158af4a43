-- A fair lock serves its waiters in arrival order. The waiters here are cqueues coroutines; processes and nginx
-- requests queue in the same way.
local cqueues = require "cqueues"
local redlatch = require "redlatch"

local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
local counter = client:fair_lock("ticket-counter")
local scheduler = cqueues.new()

for position, customer in ipairs { "first", "second", "third" } do
  scheduler:wrap(function()
    redlatch.sleep(position * 0.1)
    assert(counter:with(10, function()
      print("serving the " .. customer .. " to arrive")
      redlatch.sleep(0.3)
    end))
  end)
end

assert(scheduler:loop())
