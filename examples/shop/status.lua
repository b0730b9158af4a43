-- What every page shows: the counts, the rules, the seats, the line and the latest orders.
local catalog = require "catalog"
local cjson = require "cjson"

local LATEST = 8

local function must(result, message, code)
  return result or error({ message = message, code = code })
end

-- Adds the orders at the end of a product's feed to `by_id`, each as its newest event has it. They get no ids, since
-- whoever knows an id can cancel its order.
local function read_latest(product, by_id)
  local entries = must(catalog.client:call("XREVRANGE", product.stock:feed_key(), "+", "-", "COUNT", 4 * LATEST))
  for _, entry in ipairs(entries) do
    local event = {}
    for at = 1, #entry[2], 2 do
      event[entry[2][at]] = entry[2][at + 1]
    end
    by_id[event.order] = by_id[event.order]
      or { at = tonumber(event.at_ms), buyer = event.buyer, state = event.state, items = cjson.decode(event.data) }
  end
end

local function read()
  local status, by_id, latest = { at = ngx.now(), products = {} }, {}, {}
  for at, product in ipairs(catalog.products) do
    local stock = product.stock
    status.products[at] = { id = product.id, counts = must(stock:counts()), rules = must(stock:rules()) }
    if product.units then
      status.seats = {}
      for name, state in stock:units() do
        status.seats[name] = state
      end
    end
    read_latest(product, by_id)
  end
  for _, order in pairs(by_id) do
    latest[#latest + 1] = order
  end
  table.sort(latest, function(a, b)
    return a.at > b.at
  end)
  status.latest = latest[1] and { unpack(latest, 1, math.min(#latest, LATEST)) }
  status.line = must(catalog.room:counts())
  return status
end

-- Every open page asks for this, so a worker keeps its answer for a moment.
local kept, kept_until = nil, 0

return function()
  if not kept or ngx.now() >= kept_until then
    kept_until = ngx.now() + 0.2
    local was_read, outcome = pcall(read)
    kept = was_read and outcome
    if not was_read then
      return nil, outcome.message or outcome, outcome.code or "failed"
    end
  end
  return kept
end
