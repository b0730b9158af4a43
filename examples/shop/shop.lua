-- The shop's routes. They take form fields and answer in JSON.
--
--   POST /reserve  order, buyer, count (default 1)
--   POST /pay      order
--   POST /cancel   order
--   GET  /status   the counts and the latest orders; with order, that order
--
-- The caller makes up the order id, so a request whose answer was lost can be sent again. A real shop would take the
-- buyer from its session, and check that the order is theirs before it confirms or cancels.
local cjson = require "cjson"
local redlatch = require "redlatch"

local ITEMS, PER_BUYER, LATEST = 300, 2, 8
local RESERVATION = tonumber(os.getenv("SHOP_RESERVATION")) or 60

local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
local stock = client:stock("shop:lamp", { per_buyer = PER_BUYER, reservation = RESERVATION })
local latest_orders = ngx.shared.latest_orders

local shop = { client = client }

-- Any other code is an outage, and answered with 503: the caller should repeat the request with the same order id.
local STATUS = {
  bad_request = 400,
  no_stock = 400,
  no_order = 404,
  sold_out = 409,
  over_limit = 409,
  conflict = 409,
  cancelled = 409,
  expired = 409,
}

local function is_id(value)
  return type(value) == "string" and #value >= 1 and #value <= 128 and ngx.re.find(value, "^", "jou") ~= nil
end

local function bad_id(field)
  return nil, field .. " must be given once, as 1 to 128 bytes of UTF-8", "bad_request"
end

-- Puts an order on the page's list, without its id: whoever knows that can cancel it.
local function announce(order, ...)
  if order then
    local slot = latest_orders:incr("count", 1, 0) % LATEST
    latest_orders:set(slot, cjson.encode { buyer = order.buyer, count = order.count, state = order.state })
  end
  return order, ...
end

local routes = {}

function routes.reserve(form)
  local count = form.count or "1"
  if not is_id(form.order) then
    return bad_id("order")
  elseif not is_id(form.buyer) then
    return bad_id("buyer")
  elseif type(count) ~= "string" or not count:find("^[1-9]%d?%d?$") then
    return nil, "count must be a whole number from 1 to 999", "bad_request"
  end
  return announce(stock:reserve { order = form.order, buyer = form.buyer, count = tonumber(count) })
end

function routes.pay(form)
  if not is_id(form.order) then
    return bad_id("order")
  end
  return announce(stock:confirm(form.order))
end

function routes.cancel(form)
  if not is_id(form.order) then
    return bad_id("order")
  end
  return announce(stock:cancel(form.order))
end

function routes.status(form)
  if form.order ~= nil then
    if not is_id(form.order) then
      return bad_id("order")
    end
    return stock:order(form.order)
  end
  local counts, message, code = stock:counts()
  if not counts then
    return nil, message, code
  end
  local latest, newest = {}, latest_orders:get("count") or 0
  for age = 0, LATEST - 1 do
    local order = latest_orders:get((newest - age) % LATEST)
    latest[#latest + 1] = order and cjson.decode(order)
  end
  return { counts = counts, per_buyer = PER_BUYER, reservation = RESERVATION, latest = latest[1] and latest }
end

local function respond(status, body)
  ngx.status = status
  ngx.header["Content-Type"] = "application/json"
  ngx.header["Cache-Control"] = "no-store"
  ngx.say(cjson.encode(body))
end

function shop.serve(method, route)
  if ngx.req.get_method() ~= method then
    ngx.header["Allow"] = method
    return respond(405, { error = "bad_method", message = "use " .. method })
  end
  ngx.req.read_body()
  local result, message, code = routes[route](method == "POST" and ngx.req.get_post_args() or ngx.req.get_uri_args())
  if result then
    respond(200, result)
  elseif STATUS[code] then
    respond(STATUS[code], { error = code, message = code == "bad_request" and message or nil })
  else
    ngx.log(ngx.ERR, "shop: ", message) -- names the Redis server, so it is not for buyers
    respond(503, { error = code })
  end
end

--- Puts the items in stock, unless an earlier start did.
function shop.open()
  local created, err = stock:init(ITEMS)
  assert(created ~= nil, err)
end

return shop
