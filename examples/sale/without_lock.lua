-- The bug: read the stock, subtract one, write it back. Two sellers that read the same number sell the same item.
local redlatch = require "redlatch"

local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
assert(client:call("SET", "sale:left", 300, "NX"))

-- `make demo` sets this latch so that its sellers start together. A latch that was never set is open.
local gate = client:latch("sale:gate")
assert(gate:count_down())
assert(gate:await(30))

local sold, started = 0, redlatch.now()
while true do
  local left = tonumber((assert(client:call("GET", "sale:left"))))
  if left <= 0 then
    break
  end
  assert(client:call("SET", "sale:left", left - 1))
  sold = sold + 1
end
print(("sold %d in %.4f s"):format(sold, redlatch.now() - started))
