-- The common fixture, with a stock called "sku".
local assert = require "luassert"
local common = require "spec.support.fixture"
local wait = require "spec.support.wait"

return function()
  local rig = common()

  --- A handle on a new client. Sets the stock up if `count` is given.
  function rig.stock(count, options, rules)
    local stock = rig.client():stock("sku", options)
    assert(not count or stock:init(count, rules))
    return stock
  end

  function rig.expect_counts(available, reserved, sold, name)
    local counts = assert(rig.client():stock(name or "sku"):counts())
    assert.same({ available, reserved, sold }, { counts.available, counts.reserved, counts.sold })
  end

  --- Checks for one of the stock's ordinary refusals, whose message is its code.
  function rig.expect_refusal(code, ...)
    assert.same({ nil, code, code }, { ... })
  end

  --- An order without what depends on the call or on the clock.
  function rig.bare(order, message)
    assert(order, message)
    return { id = order.id, buyer = order.buyer, count = order.count, state = order.state, data = order.data }
  end

  --- Redis's time, in epoch seconds.
  function rig.time()
    local time = rig.server:call "TIME"
    return time[1] + time[2] / 1e6
  end

  --- Returns once the reservation has lapsed, and makes no call on its stock.
  function rig.outlast(order, message)
    wait.for_(function()
      return rig.time() > assert(order, message).expires_at
    end, 20, "the reservation to lapse")
  end

  --- Every key and its serialized value, but for the records of requests.
  function rig.snapshot(with_records)
    local values = {}
    for _, key in ipairs(rig.server:keys()) do
      values[key] = (with_records or not key:find ":request:") and rig.server:call("DUMP", key) or nil
    end
    return values
  end

  return rig
end
