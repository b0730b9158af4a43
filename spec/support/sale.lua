-- The sale of 300 items by eight processes that each read the stock, subtract one and write it back.
local process = require "spec.support.process"

local sale = { STOCK = 300, SELLERS = 8 }

--- One seller's process. It starts selling when it is sent a line.
function sale.sell(url, guard)
  local redlatch = require "redlatch"
  local client = assert(redlatch.new(url))
  local function sell_one(connection)
    local left = tonumber((assert(client:call("GET", "stock"))))
    redlatch.sleep(0.0005)
    return left > 0 and assert(connection:call("SET", "stock", left - 1))
  end
  local attempts = {
    none = function()
      return sell_one(client)
    end,
    lock = function()
      return select(2, assert(client:lock("stock:lock"):with(30, sell_one)))
    end,
    semaphore = function()
      local sold, message, code = client:semaphore("stock"):try()
      assert(sold or code == "busy", message)
      return sold
    end,
  }
  assert(client:call "PING")
  print "ready"
  assert(io.read())
  local sold = 0
  while sold < 10000 and attempts[guard]() do
    sold = sold + 1
  end
  print(sold)
end

--- Returns how many were sold with `guard` "none", "lock" or "semaphore". `options` are those of `process.lua`.
function sale.run(server, guard, options)
  server:call("SET", "stock", sale.STOCK)
  options = options or {}
  options.args = { server.url, guard }
  local sellers, sold = {}, 0
  for i = 1, sale.SELLERS do
    sellers[i] = process.lua('require("spec.support.sale").sell(...)', options)
  end
  for _, seller in ipairs(sellers) do
    assert(seller:read_line() == "ready", seller:output())
  end
  for _, seller in ipairs(sellers) do
    seller:write_line "go"
  end
  for _, seller in ipairs(sellers) do
    local status, output = seller:wait(60)
    assert(status == 0, output)
    sold = sold + tonumber(seller:read_line())
  end
  return sold
end

return sale
