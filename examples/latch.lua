-- A countdown latch holds its waiters until so many things have happened. The workers here are cqueues coroutines;
-- they could as well be other processes.
local cqueues = require "cqueues"
local redlatch = require "redlatch"

local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
local imported = client:latch("catalogue-imported")
local parts = { "lamps", "chairs", "tables" }
imported:init(#parts) -- false if it is still counting

local scheduler = cqueues.new()
for position, part in ipairs(parts) do
  scheduler:wrap(function()
    redlatch.sleep(position * 0.1)
    print("imported " .. part)
    assert(imported:count_down())
  end)
end
scheduler:wrap(function()
  assert(imported:await(10))
  print("the shop opens")
end)

assert(scheduler:loop())
