-- The shop's routes. They take form fields and answer in JSON. orders.lua has the business, and status.lua the figures.
--
--   POST /enter    joins the line, or asks again
--   POST /leave    gives up the place
--   POST /reserve  order, buyer, and what is wanted: lamp=2, bulb=1, seat=A1, seat=A2
--   POST /pay      order
--   POST /cancel   order
--   POST /paid     order, secret: the payment provider's callback
--   GET  /order    order
--   GET  /status   and /metrics, for Prometheus
--
-- The caller makes up the order id, so a request whose answer was lost can be sent again. A real shop would take the
-- buyer from its session, check that the order is theirs, and check the provider's signature in place of a secret.
local catalog = require "catalog"
local cjson = require "cjson"
local orders = require "orders"
local status = require "status"

local SECRET = os.getenv("SHOP_SECRET") or ""

local REFUSALS = {
  not_inside = { 403, "It is not your turn. Please wait in line." },
  full = { 503, "The line is full. Please come back later." },
  sold_out = { 409, "Sorry, there are not enough %s left." },
  taken = { 409, "Sorry, one of those seats has just been taken." },
  no_unit = { 400, "There is no such seat." },
  over_limit = { 409, "The limit for %s is %d for each buyer." },
  not_open = { 409, "The sale has not opened yet." },
  ended = { 409, "The sale has ended." },
  conflict = { 409, "This order was already placed, with another name or other items." },
  cancelled = { 409, "This order was cancelled, so nothing was charged." },
  waiting = { 409, "This order is still on the wait list, so nothing was charged." },
  sold = { 409, "This order is paid for, and cannot be cancelled." },
  no_order = { 404, "There is no such order." },
  busy = { 429, "Too many tries. Wait a few seconds." },
  no_stock = { 503, "The shop has not been stocked." },
  no_room = { 503, "The shop has not been stocked." },
}

local function respond(http_status, body)
  ngx.status = http_status
  ngx.header["Content-Type"] = "application/json"
  ngx.header["Cache-Control"] = "no-store"
  body.now = ngx.now() -- for the page's countdowns, since a buyer's clock may be wrong
  ngx.say(cjson.encode(body))
  return ngx.exit(ngx.HTTP_OK)
end

local function require_input(is_good, message)
  return is_good or respond(400, { error = "bad_request", message = message })
end

-- Spaces around a field mean nothing, and a run of them is one.
local function text(form, field)
  local value = type(form[field]) == "string" and ngx.re.gsub(form[field], [[(*UCP)\s+]], " ", "jou")
  return value and value:match("^ ?(.-) ?$") or nil
end

local function id(form, field, what)
  local value = text(form, field) or ""
  require_input(#value >= 1 and #value <= 128, ("Give one %s, of 1 to 128 bytes of UTF-8."):format(what))
  return value
end

-- A visitor is a cookie, which is set on their first request.
local function visitor()
  local cookie = (ngx.var.cookie_visitor or ""):match("^" .. ("%x"):rep(32) .. "$")
  if not cookie then
    cookie = ngx.var.request_id -- 16 random bytes
    ngx.header["Set-Cookie"] = "visitor=" .. cookie .. "; Path=/; Max-Age=86400; HttpOnly; SameSite=Lax"
  end
  return cookie
end

local function count_of(form, product)
  local count = form[product.id] == nil and "" or text(form, product.id)
  require_input(count and count:find("^%d?%d?%d?$"), product.title .. " must be a whole number from 0 to 999.")
  return (tonumber(count) or 0) > 0 and tonumber(count) or nil
end

local function seats_of(form)
  local seats, seen = type(form.seat) == "table" and form.seat or { form.seat }, {}
  for _, seat in ipairs(seats) do
    require_input(tostring(seat):find("^%u%d$") and not seen[seat], "Name each seat once, as in A1.")
    seen[seat] = true
  end
  return seats[1] and seats
end

local function with_order(form, action)
  local order, message, code = orders.find(id(form, "order", "order id"))
  if order and action then
    return action(order)
  end
  return order, message, code
end

local routes = { status = status, order = with_order }

function routes.enter()
  return catalog.room:enter(visitor())
end

function routes.leave()
  local left, message, code = catalog.room:leave(visitor())
  return left ~= nil and { left = left }, message, code
end

function routes.reserve(form)
  local order, buyer, items = id(form, "order", "order id"), id(form, "buyer", "name"), {}
  for _, product in ipairs(catalog.products) do
    items[product.id] = (product.units and seats_of or count_of)(form, product)
  end
  require_input(next(items), "Choose at least one item.")
  return orders.reserve(visitor(), order, buyer, items)
end

function routes.pay(form)
  return with_order(form, orders.pay)
end

function routes.cancel(form)
  return with_order(form, orders.cancel)
end

function routes.paid(form)
  if SECRET == "" or form.secret ~= SECRET then
    return respond(403, { error = "forbidden", message = "The secret must be the shop's SHOP_SECRET." })
  end
  return with_order(form, orders.paid)
end

return function(method, route)
  if ngx.req.get_method() ~= method then
    ngx.header["Allow"] = method
    return respond(405, { error = "bad_method", message = "Use " .. method .. "." })
  end
  ngx.req.read_body()
  local form = method == "POST" and ngx.req.get_post_args() or ngx.req.get_uri_args()
  local result, message, code, detail = routes[route](form)
  if result then
    return respond(200, result)
  elseif not REFUSALS[code] then
    ngx.log(ngx.ERR, "shop: ", message) -- names the Redis server, so it is not for buyers
    return respond(503, { error = code, message = "The shop is not answering. It is safe to try again." })
  end
  ngx.header["Retry-After"] = code == "busy" and math.ceil(detail) or nil
  local product = type(detail) == "table" and detail or { title = "items", per_buyer = 0 }
  message = REFUSALS[code][2]:format(product.title:lower(), product.per_buyer)
  return respond(REFUSALS[code][1], { error = code, message = message, product = product.id })
end
