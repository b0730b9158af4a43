-- make nginx-sale: examples/nginx with a private Redis, and more buyers than items.
local http = require "spec.support.nginx_http"
local nginx = require "spec.support.nginx"
local redis = require "spec.support.redis"
local stage = require "examples.run.stage"

local BUYERS, AT_A_TIME = 500, 50

local server = redis.start()
local web = nginx.start { site = "examples/nginx", redis_url = server.url }
print(("%d nginx workers sell %s items at %s/buy"):format(web.worker_count, server:call("GET", "sale:left"), web.url))
stage.pause("send the buyers")

print(("%d buyers, %d at a time, are told:"):format(BUYERS, AT_A_TIME))
for answer, times in pairs(http.crowd(web.port, "/buy", BUYERS, AT_A_TIME)) do
  print(("%5d  %s"):format(times, answer))
end
print(("Left in Redis: %s"):format(server:call("GET", "sale:left")))

stage.pause("stop")
io.write(web:stop())
server:stop()
