-- examples/shop for a spec, on a Redis that is set up as the example says.
local http = require "socket.http"
local ltn12 = require "ltn12"
local process = require "spec.support.process"
local redis = require "spec.support.redis"
local redlatch = require "redlatch"
local wait = require "spec.support.wait"

local shop = { SECRET = "for the provider", VISITOR = ("a"):rep(32) }

--- Runs one of the example's programs, and returns its exit status and output.
function shop.run(server, program, ...)
  local argv = { process.interpreter, "examples/shop/" .. program, ... }
  return process.run(argv, { env = { REDIS_URL = server.url } })
end

--- A stocked Redis. Options: `delay` and `reservation` for stock_up.lua, and `arguments` for the server.
function shop.redis(options)
  options = options or {}
  local server = redis.start(options.arguments, { config = process.read_file("examples/shop/redis.conf") })
  local status, output = shop.run(server, "stock_up.lua", options.delay or 0, options.reservation or 600)
  assert(status == 0, output)
  return server
end

--- The options for starting its nginx.
function shop.site(server)
  return { site = "examples/shop", redis_url = server.url, env = { SHOP_SECRET = shop.SECRET } }
end

--- Like `web:request`, with the cookie of `visitor`, by default shop.VISITOR.
function shop.request(web, path, form, visitor)
  local body, headers = {}, { cookie = "visitor=" .. (visitor or shop.VISITOR), ["content-length"] = form and #form }
  local _, status, response_headers = assert(http.request {
    url = web.url .. path,
    method = form and "POST",
    headers = headers,
    source = form and ltn12.source.string(form),
    sink = ltn12.sink.table(body),
  })
  return table.concat(body), status, response_headers
end

--- Returns what `fn(lamps, bulbs, seats, room)` does.
function shop.with_stocks(server, fn)
  local client = assert(redlatch.new(server.url))
  local lamps, bulbs, seats = client:stock("{shop}:lamp"), client:stock("{shop}:bulb"), client:stock("{shop}:seat")
  local result, message = fn(lamps, bulbs, seats, client:waiting_room("shop:line"))
  client:close()
  return assert(result, message)
end

--- Lets shop.VISITOR in, for an hour.
function shop.let_in(server)
  shop.with_stocks(server, function(_, _, _, room)
    return room:configure { opens = false } and room:enter(shop.VISITOR) and room:extend(shop.VISITOR, 3600)
  end)
end

--- Has the reservation of lamps with this id run out.
function shop.lapse(server, order)
  shop.with_stocks(server, function(lamps)
    assert(lamps:extend(order, 0.001))
    return wait.for_(function()
      return assert(lamps:order(order)).state == "expired"
    end)
  end)
end

--- The available, reserved and sold lamps, then the same for bulbs.
function shop.counts(server)
  return shop.with_stocks(server, function(lamps, bulbs)
    local words = {}
    for i, stock in ipairs { lamps, bulbs } do
      local counts = assert(stock:counts())
      words[i] = ("%d %d %d"):format(counts.available, counts.reserved, counts.sold)
    end
    return table.concat(words, ", ")
  end)
end

return shop
