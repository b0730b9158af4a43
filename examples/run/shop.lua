-- make shop: examples/shop with a private Redis, a crowd from wrk, and an audit.
local nginx = require "spec.support.nginx"
local process = require "spec.support.process"
local redis = require "spec.support.redis"
local stage = require "examples.run.stage"

local server = redis.start(nil, { config = process.read_file("examples/shop/redis.conf") })
-- Reservations are short unless somebody is there to click, so that some lapse while the crowd is still buying.
local reservation = os.getenv("SHOP_RESERVATION") or (stage.is_paused and 20 or 2)
io.write(stage.finish(stage.start(server.url, "shop/stock_up.lua", stage.is_paused and 10 or 0, reservation)))

local web = nginx.start { site = "examples/shop", redis_url = server.url }
print(("The shop is at %s/, with its metrics at %s/metrics"):format(web.url, web.url))
stage.pause("send the crowd")

print("\nHere comes the crowd. It stays until everything is sold, also what comes back when a reservation lapses.\n")
io.write(stage.finish(process.spawn { "wrk", "-t1", "-c20", "-d100s", "-s", "examples/shop/crowd.lua", web.url }))

print("\nAudit:")
io.write(stage.finish(stage.start(server.url, "shop/audit.lua")))

stage.pause("close the shop")
io.write(web:stop())
server:stop()
if not stage.is_paused then
  print("\nTo watch it in a browser: make shop PAUSE=1")
end
