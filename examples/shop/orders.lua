-- The shop's business. Each function returns its answer, or nil, a message, a code and perhaps a detail.
local catalog = require "catalog"
local cjson = require "cjson"
local redlatch = require "redlatch"

local client, room, products = catalog.client, catalog.room, catalog.products
local RATE = { rate = 10, per = 10 }
local CANNOT_BE_SOLD = { sold_out = true, taken = true, over_limit = true, cancelled = true }

local orders = {}

-- `items` is as in { lamp = 2, seat = { "A1" } }. Returns their cart, and the product of each line. A cart cannot join
-- a wait list, so a product that has one is sold by its own stock when it is ordered alone.
local function seller_of(items)
  local lines, chosen = {}, {}
  for _, product in ipairs(products) do
    if items[product.id] then
      lines[#lines + 1], chosen[#chosen + 1] = { product.stock, items[product.id] }, product
    end
  end
  return #chosen == 1 and chosen[1].wait_list and chosen[1].stock or redlatch.cart(lines), chosen
end

-- Every line has the whole cart as its data, so any one of them describes the order.
local function describe(order, ...)
  if not order then
    return nil, ...
  end
  local line = order.lines and order.lines[1] or order
  local answer = { id = line.id, buyer = line.buyer, state = line.state, items = cjson.decode(line.data) }
  answer.expires_at, answer.place = line.expires_at, line.place
  return answer
end

--- Only for a visitor who has been let in. The detail of a refusal is the product at fault, or the seconds to wait.
function orders.reserve(visitor, id, buyer, items)
  local allowed, message, code, detail = room:check(visitor)
  if allowed then
    allowed, message, code, detail = client:rate_limiter("shop:rate:" .. buyer, RATE):try()
  end
  if not allowed then
    return nil, message, code, detail
  end
  local seller, chosen = seller_of(items)
  local request = { order = id, buyer = buyer, data = cjson.encode(items) }
  if seller == chosen[1].stock then
    request.count = items[chosen[1].id]
    request.wait_list = request.count <= chosen[1].per_buyer -- it raises for a count above 100
  end
  local order
  order, message, code, detail = seller:reserve(request)
  return describe(order, message, code, chosen[detail or 1])
end

--- A cancelled order whose payment was given back has the state "returned".
function orders.find(id)
  local order, message, code
  for _, product in ipairs(products) do
    order, message, code = describe(product.stock:order(id))
    if code ~= "no_order" then
      break
    end
  end
  if order and order.state == "cancelled" then
    local returned
    returned, message, code = client:call("EXISTS", "shop:returned:" .. id)
    order.state = returned == 1 and "returned" or "cancelled"
    return returned and order, message, code
  end
  return order, message, code
end

function orders.cancel(order)
  return describe(seller_of(order.items):unreserve(order.id))
end

--- The money has been taken. This news may come late, twice, or both. A late confirm that is refused cancels the order
--- for good, so no repeat can sell what was paid back.
function orders.paid(order)
  local sale, message, code = seller_of(order.items):confirm(order.id, { late = true })
  if CANNOT_BE_SOLD[code] then
    local noted
    noted, message, code = client:call("SET", "shop:returned:" .. order.id, code)
    order.state, order.expires_at = "returned", nil
    return noted and order, message, code
  elseif sale and sale.changed then
    ngx.log(ngx.NOTICE, "shop: here a real shop sends the receipt, once")
  end
  return describe(sale, message, code)
end

--- Stands in for the payment provider, who takes the money and then calls back.
function orders.pay(order)
  if order.state == "cancelled" or order.state == "waiting" then
    return nil, order.state, order.state
  end
  return orders.paid(order)
end

return orders
