-- Reads every order of the shop and checks them against its counts. Exits with 1 if anything is off.
-- Run it when the shop is quiet: orders() pages through live data, not a snapshot.
local redlatch = require "redlatch"

local ITEMS, PER_BUYER = 300, 2

local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
local stock = client:stock("shop:lamp")

local orders = { reserved = 0, sold = 0, cancelled = 0, expired = 0 }
local items = { reserved = 0, sold = 0, cancelled = 0, expired = 0 }
local seen, per_buyer, most = {}, {}, 0

-- A reservation may lapse during the walk, so the counts are read on both sides of it.
local before = assert(stock:counts())
for order in stock:orders() do
  if not seen[order.id] then -- the iterator may repeat an order
    seen[order.id] = true
    orders[order.state] = orders[order.state] + 1
    items[order.state] = items[order.state] + order.count
    if order.state == "reserved" or order.state == "sold" then
      per_buyer[order.buyer] = (per_buyer[order.buyer] or 0) + order.count
      most = math.max(most, per_buyer[order.buyer])
    end
  end
end
local after = assert(stock:counts())

print(("%-10s %7s %7s"):format("", "orders", "items"))
for _, state in ipairs { "sold", "reserved", "cancelled", "expired" } do
  print(("%-10s %7d %7d"):format(state, orders[state], items[state]))
end
print()

local passed = true
local function check(holds, claim, ...)
  print((holds and "ok      " or "FAILED  ") .. claim:format(...))
  passed = passed and holds
end

check(items.sold == after.sold, "sold orders add up to the sold count, %d", after.sold)
check(
  after.reserved <= items.reserved and items.reserved <= before.reserved,
  "reserved orders add up to the reserved count, %d",
  after.reserved
)
check(
  after.available + after.reserved + after.sold == ITEMS,
  "%d available + %d reserved + %d sold is the %d put in",
  after.available,
  after.reserved,
  after.sold,
  ITEMS
)
check(most <= PER_BUYER, "no buyer has more than %d items (the most is %d)", PER_BUYER, most)
os.exit(passed and 0 or 1)
