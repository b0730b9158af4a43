-- spec/support/primitives.lua says what a tour is.
local expect = require "spec.support.expect"
local redlatch = require "redlatch"

local tour = { refusal = "sold_out" }

function tour.methods(client, name)
  local stock = client:stock(name, { per_buyer = 2 })
  expect.equal(true, stock:init(5))
  expect.equal(6, stock:add(1))
  expect.equal("sold", assert(stock:buy { order = "a", buyer = "first", count = 2 }).state)
  expect.failure("over_limit", stock:buy { order = "b", buyer = "first" })
  expect.equal("reserved", assert(stock:reserve { order = "c", buyer = "second" }).state)
  expect.equal(true, assert(stock:extend("c", 60)).changed)
  expect.equal("sold", assert(stock:confirm "c").state)
  expect.failure("sold", stock:unreserve "c")
  expect.equal(1, assert(stock:refund("a", { keep = 1 })).count)
  expect.equal("cancelled", assert(stock:cancel "a").state)
  assert(client:stock(name, { per_buyer = 2, reservation = 0.05 }):reserve { order = "d", buyer = "third" })
  redlatch.sleep(0.06)
  expect.equal(5, assert(stock:counts()).available)
  expect.equal("expired", assert(stock:order "d").state)
  local states = {}
  for order in stock:orders() do
    states[order.id] = order.state
  end
  expect.equal("sold", states.c)
  expect.equal(true, stock:delete())

  expect.equal(true, stock:init({ "A1", "A2" }, { wait_list = 1 }))
  expect.equal(3, stock:add { "A3" })
  expect.equal(2, stock:remove { "A2" })
  expect.equal("A3", assert(stock:buy { order = "a", buyer = "first", count = 2 }).units[2])
  expect.equal("A1", select(4, stock:buy { order = "b", buyer = "second", units = { "A1" } }))
  expect.equal(1, assert(stock:reserve { order = "b", buyer = "second", wait_list = true }).place)
  expect.equal(1, assert(stock:order "b").place)
  assert(stock:refund("a", { keep = { "A3" } }))
  expect.equal("A1", (stock:units { state = "reserved" }()))
  expect.equal(true, stock:reopen())
  expect.equal(true, stock:delete())
end

function tour.occupy(client, name)
  local stock = client:stock(name)
  assert(stock:init(1))
  assert(stock:reserve { order = "first" })
  return function()
    return stock:cancel "first"
  end
end

-- A buyer never waits, so this one keeps asking.
function tour.enter(client, name, wait)
  local deadline = redlatch.now() + wait
  while true do
    local order, message, code = client:stock(name):buy { order = "second" }
    if code ~= "sold_out" or redlatch.now() >= deadline then
      return order, message, code
    end
    redlatch.sleep(0.02)
  end
end

function tour.calls(call, client, name)
  local stock = client:stock(name)
  call(stock, "init", 5)
  call(stock, "add", 1)
  call(stock, "buy", { order = "bought" })
  call(stock, "reserve", { order = "reserved" })
  call(stock, "extend", "reserved", 60)
  call(stock, "confirm", "reserved")
  call(stock, "configure", { feed = true })
  call(stock, "rules")
  call(stock, "refund", "reserved")
  call(stock, "unreserve", "reserved")
  call(stock, "trim", call(stock, "events")[1].cursor)
  call(stock, "events", { wait = 0.05 })
  call(stock, "cancel", "bought")
  call(stock, "order", "bought")
  call(stock, "counts")
  call({ orders = stock:orders() }, "orders")
  call(stock, "reopen")
  call(stock, "delete")
  call(stock, "init", { "A1", "A2" })
  call(stock, "remove", { "A1" })
  call({ units = stock:units() }, "units")
  call(stock, "delete")
end

return tour
