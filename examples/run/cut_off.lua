-- make cut-off: worker A loses its network while it holds the lock, and worker B is waiting.
local redis = require "spec.support.redis"
local relay = require "spec.support.relay"
local stage = require "examples.run.stage"
local wait = require "spec.support.wait"

local server = redis.start()
local network = relay.start(server.port)

local a = stage.start(network.url, "cut_off/worker.lua", "A", 200)
a:read_line()
local b = stage.start(server.url, "cut_off/worker.lua", "B", 5)
wait.sleep(1)
network:partition()

local log = ("%.3f A is cut off from Redis\n"):format(wait.now()) .. stage.finish(b) .. stage.finish(a)
network:stop()
server:stop()

local events = {}
for time, text in log:gmatch("(%S+) ([^\n]+)") do
  events[#events + 1] = { time = tonumber(time), text = text }
end
table.sort(events, function(first, second)
  return first.time < second.time
end)
for _, event in ipairs(events) do
  print(("%5.2f s  %s"):format(event.time - events[1].time, event.text))
end
