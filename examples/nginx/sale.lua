-- Sells 300 items under a lock. One client and one lock handle serve every request of every worker.
local redlatch = require "redlatch"

local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
local lock = client:lock("sale:lock", { wait = 5, max_hold = 10 })

local sale = {}

function sale.open()
  assert(client:call("SET", "sale:left", 300, "NX"))
end

local function sell_one(hold)
  local left = tonumber((assert(client:call("GET", "sale:left"))))
  if left > 0 then
    assert(hold:call("SET", "sale:left", left - 1)) -- Redis refuses this if the lock was lost
  end
  return left > 0 and "sold" or "sold out"
end

function sale.buy()
  local ok, answer, code = lock:with(sell_one) -- other requests run while this one waits
  if not ok then
    ngx.log(ngx.WARN, "sale:lock: ", answer)
    ngx.status = ngx.HTTP_SERVICE_UNAVAILABLE
    return ngx.say(code)
  end
  ngx.status = answer == "sold" and ngx.HTTP_OK or ngx.HTTP_GONE
  ngx.say(answer)
end

return sale
