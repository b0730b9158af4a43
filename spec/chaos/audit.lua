-- After a run, records what Redis holds of the counters and stocks that the history mentions.
local holds = require "spec.chaos.holds"
local redlatch = require "redlatch"

local function audit_stock(actor, name)
  local stock = actor.client:stock(name)
  local deadline = redlatch.now() + 10
  while assert(stock:counts()).reserved > 0 do
    assert(redlatch.now() < deadline, "a reservation never lapsed")
    redlatch.sleep(0.02)
  end
  for order in stock:orders() do
    actor:record("stored", name, order.id, order.buyer, order.count, order.state)
  end
  local counts = assert(stock:counts())
  actor:record("counts", name, counts.available, counts.reserved, counts.sold)
end

--- `subjects` maps each resource to the kind of event that named it, "write" or "stock".
return function(actor, subjects)
  for name, kind in pairs(subjects) do
    if kind == "stock" then
      audit_stock(actor, name)
    else
      actor:record("final", name, tonumber((assert(actor.client:call("GET", holds.counter_of(name))))) or 0)
    end
  end
end
