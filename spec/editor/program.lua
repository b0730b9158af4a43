-- A user's program as an editor sees it. It is never run.
local redlatch = require "redlatch"

local client = assert(redlatch.new { url = "redis://127.0.0.1", wait = 5, tls = { verify = false } })
redlatch.new { urll = "redis://127.0.0.1" } -- wrong
redlatch.new { tls = { verfy = false } } -- wrong
redlatch.new { sentinel = { master = "main", "a:26379" }, replicas = "auto" }

local lock = client:lock("job", { lease = "10", fenced = true, owner = client })
client:lock("job", { leese = 10 }) -- wrong
client:once("page", { ttl = 600 }) -- wrong
client:semaphore("seats", { lease = 5 }) -- wrong
lock:acquire { wait = 5 }
lock:acquire { wiat = 5 } -- wrong

local hold, _, code = lock:try()
print(code == "busy", code ~= "timeout")
print(code == "bussy") -- wrong
print(assert(hold):state() == "held")
print(assert(hold):state() == "hold") -- wrong

lock:with(5, function(its_hold, extra)
  return its_hold:valid(), extra
end, 1)
lock:with(function(its_hold, extra)
  its_hold:vaild(extra) -- wrong
end, 1)
lock:with({ wait = 5 }, function(its_hold)
  its_hold:vaild() -- wrong
end)
lock:with({ wiat = 5 }, print) -- wrong
local ok, message, outcome = lock:with(5, print)
print(ok, message, outcome == "lost")
client:expirable_semaphore("pool"):with(2, { wait = 5 }, function(its_hold)
  its_hold:vaild() -- wrong
end)
client:once("page"):run(5, function(its_hold)
  its_hold:vaild() -- wrong
end)
lock:update(5, "key", function(left)
  if tonumber(left) > 0 then
    return left - 1, true
  end
end)
client:configure { password = "new", sentinel = { password = "new" } }
client:configure { sentinel = { pasword = "new" } } -- wrong

assert(require("redlatch.resty.lock"):new(client, { timeout = 2 })):lock "page"
-- Others' modules are not taken for ours of the same last name.
print(require("cqueues").new(), require("luv").run(), require("prometheus").init "metrics")
print(require("resty.lock"):new "dictionary")

local stock = client:stock "lamps"
local order, _, refusal = stock:buy { order = 1, count = "2" }
stock:buy { order = 1, cuont = 2 } -- wrong
print(refusal == "sold_out", assert(order).state == "sold")
print(refusal == "soldout") -- wrong
print(select(3, stock:confirm(1, { late = true })), client:call "GET" == "anything")
stock:confirm(1, { lat = true }) -- wrong
client:waiting_room("line"):init { capacity = 5, stay = 60 }
client:waiting_room("line"):init { capcity = 5 } -- wrong
