-- What the shop sells. The hash tag puts the stocks in one cluster slot, which a cart needs.
local redlatch = require "redlatch"

-- This does no I/O, so nginx starts while Redis is down. A buyer hears of an outage after `io_timeout`.
local client = assert(redlatch.new { url = os.getenv("REDIS_URL") or "redis://127.0.0.1:6379", io_timeout = 2 })

local seats = {}
for row in ("ABCD"):gmatch(".") do
  for number = 1, 6 do
    seats[#seats + 1] = row .. number
  end
end

local products = {
  { id = "lamp", title = "Desk lamps", items = 300, per_buyer = 2, wait_list = 20 },
  { id = "bulb", title = "Spare bulbs", items = 300, per_buyer = 4 },
  { id = "seat", title = "Workshop seats", items = #seats, per_buyer = 2, units = seats },
}
for _, product in ipairs(products) do
  product.stock = client:stock("{shop}:" .. product.id)
end

return { client = client, room = client:waiting_room("shop:line"), products = products }
