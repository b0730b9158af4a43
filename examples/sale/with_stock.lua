-- Each sale is an order with an id, so it is on record and safe to repeat. Run several of these at once, each with a
-- name of its own: lua with_stock.lua till-1
local redlatch = require "redlatch"

local seller = arg[1] or "till"
local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
local stock = client:stock("sale:stock")
local created, init_error = stock:init(300) -- false if another seller got here first
assert(created ~= nil, init_error)

-- `make demo` sets this latch so that its sellers start together. A latch that was never set is open.
local gate = client:latch("sale:gate")
assert(gate:count_down())
assert(gate:await(30))

local sold, started = 0, redlatch.now()
while true do
  local order, err = stock:buy { order = seller .. ":" .. (sold + 1) }
  if err == "sold_out" then
    break
  end
  assert(order, err)
  sold = sold + 1
end
print(("sold %d in %.4f s"):format(sold, redlatch.now() - started))
