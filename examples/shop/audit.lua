-- Reads every order of the shop, and checks them against its counts and its feed. Exits with 1 if anything is off.
-- Run it when the shop is quiet: orders() pages through live data, not a snapshot.
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local catalog = require "catalog"

local passed = true
local function check(holds, claim, ...)
  print((holds and "ok      " or "FAILED  ") .. claim:format(...))
  passed = passed and holds
end

local function sold_in_feed(stock)
  local latest, cursor, sold = {}, "0", 0
  repeat
    local events = assert(stock:events { after = cursor })
    for _, event in ipairs(events) do
      latest[event.order.id], cursor = event.order, event.cursor
    end
  until #events == 0
  for _, order in pairs(latest) do
    sold = sold + (order.state == "sold" and order.count or 0)
  end
  return sold
end

for _, product in ipairs(catalog.products) do
  local stock, items = product.stock, { waiting = 0, reserved = 0, sold = 0, cancelled = 0, expired = 0 }
  local seen, per_buyer, most, units, distinct_units = {}, {}, 0, {}, 0

  -- A reservation may lapse during the walk, so the counts are read on both sides of it.
  local before = assert(stock:counts())
  for order in stock:orders() do
    if not seen[order.id] then -- the iterator may repeat an order
      seen[order.id], items[order.state] = true, items[order.state] + order.count
      if order.state ~= "cancelled" and order.state ~= "expired" then
        per_buyer[order.buyer] = (per_buyer[order.buyer] or 0) + order.count
        most = math.max(most, per_buyer[order.buyer])
      end
      for _, unit in ipairs(order.state == "sold" and order.units or {}) do
        distinct_units, units[unit] = distinct_units + (units[unit] and 0 or 1), true
      end
    end
  end
  local counts = assert(stock:counts())
  local available, reserved, sold = counts.available, counts.reserved, counts.sold

  print(
    ("%s, with %d in cancelled orders and %d in lapsed ones:"):format(product.title, items.cancelled, items.expired)
  )
  check(items.sold == sold, "sold orders add up to the sold count, %d", sold)
  check(sold_in_feed(stock) == sold, "so do those in the feed")
  check(reserved <= items.reserved and items.reserved <= before.reserved, "reserved orders add up to %d", reserved)
  local sum = ("%d available + %d reserved + %d sold"):format(available, reserved, sold)
  check(available + reserved + sold == product.items, "%s is the %d put in", sum, product.items)
  check(most <= product.per_buyer, "no buyer has more than %d items (the most is %d)", product.per_buyer, most)
  if product.units then
    check(distinct_units == sold, "no seat was sold twice")
  end
end
os.exit(passed and 0 or 1)
