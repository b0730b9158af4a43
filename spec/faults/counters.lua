-- Every change to a count that would do harm if it ran twice. `change` must return `result`, and take what `read`
-- returns from `BEFORE` to `after`.
local function method(name, argument)
  return function(handle)
    return handle[name](handle, argument)
  end
end

local function stock_available(stock)
  return assert(stock:counts()).available
end

local function buy(stock)
  local order, message, code = stock:buy { order = "order", count = 2 }
  return order and order.state, message, code
end

local function counter(name, maker, change, result, read, after)
  return { name = name, maker = maker, change = change, result = result, read = read, after = after }
end

local counters = {
  BEFORE = 10,
  counter("taking permits", "semaphore", method("try", 2), true, method "available", 8),
  counter("returning permits", "semaphore", method("release", 2), true, method "available", 12),
  counter("adding permits", "semaphore", method("add", 5), 15, method "available", 15),
  counter("draining permits", "semaphore", method "drain", 10, method "available", 0),
  counter("deleting a semaphore", "semaphore", method "delete", true, method "available", 0),
  counter("counting down", "latch", method "count_down", 9, method "count", 9),
  counter("adding stock", "stock", method("add", 5), 15, stock_available, 15),
  counter("buying", "stock", buy, "sold", stock_available, 8),
}

--- Returns a handle on `client` and a direct one, with the count at `BEFORE`. The change has run once already, on
--- another name, so that Redis knows the scripts.
function counters.prepare(rig, client, case)
  local rehearsal, handle = client[case.maker](client, "rehearsal"), client[case.maker](client, "count")
  assert(rehearsal:init(counters.BEFORE) and case.change(rehearsal) and case.read(rehearsal))
  assert(handle:init(counters.BEFORE))
  return handle, client[case.maker](rig.client(), "count")
end

return counters
