-- One permit is one item, and a sale never gives its permit back. Run several of these at once.
local redlatch = require "redlatch"

local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
local items = client:semaphore("sale:items")
local created, init_error = items:init(300) -- false if another seller got here first
assert(created ~= nil, init_error)

-- `make demo` sets this latch so that its sellers start together. A latch that was never set is open.
local gate = client:latch("sale:gate")
assert(gate:count_down())
assert(gate:await(30))

local sold, started = 0, redlatch.now()
while true do
  local taken, err = items:try()
  if err == "busy" then
    break
  end
  assert(taken, err)
  sold = sold + 1
end
print(("sold %d in %.4f s"):format(sold, redlatch.now() - started))
