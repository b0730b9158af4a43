-- Puts the items on sale. Run it once for each sale, and never when a server starts: a Redis that had lost its data
-- would be stocked again, and sell the same items twice.
--   lua stock_up.lua [SECONDS_UNTIL_OPENING [SECONDS_TO_PAY]]
package.path = arg[0]:gsub("[^/]*$", "?.lua;", 1) .. package.path
local catalog = require "catalog"

local delay, reservation = tonumber(arg[1] or 0), tonumber(arg[2] or 60)
assert(delay and reservation, "usage: stock_up.lua [SECONDS_UNTIL_OPENING [SECONDS_TO_PAY]]")
local opens = assert(catalog.client:call("TIME"))[1] + delay

local function report(title, done, created, message)
  assert(created ~= nil, message)
  print(title .. ": " .. (created and done or "set up already, and left alone"))
end

for _, product in ipairs(catalog.products) do
  local rules = { reservation = reservation, opens = opens, feed = true }
  rules.per_buyer, rules.wait_list = product.per_buyer, product.wait_list
  report(product.title, product.items .. " put in stock", product.stock:init(product.units or product.items, rules))
end
report("The line", "100 let in at a time", catalog.room:init { capacity = 100, stay = 120, opens = opens })
