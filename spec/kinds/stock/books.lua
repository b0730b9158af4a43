-- What docs/stock.md promises, as plain tables: the model for property_spec.lua.
--
-- A book is one stock. A request has lines, each `{ book, count }`: one for a stock, or several for a cart. It gives
-- the orders and whether they changed, or else a code and the line at fault.
local books = {}

local HOLDS_ITEMS = { reserved = true, sold = true }
local REFUSALS = { reserved = "not_sold", sold = "sold", cancelled = "cancelled", expired = "expired" }

--- `per_buyer` is the handle's. `changes` gains a copy of each changed order while the rule `feed` is set.
function books.new(total, per_buyer)
  return { total = total, per_buyer = per_buyer, rules = {}, orders = {}, original = {}, changes = {} }
end

local function items(book, wanted)
  local count = 0
  for _, order in pairs(book.orders) do
    count = count + (wanted(order) and order.count or 0)
  end
  return count
end

function books.counts(book)
  local counts = {}
  for state in pairs(HOLDS_ITEMS) do
    counts[state] = items(book, function(order)
      return order.state == state
    end)
  end
  counts.available = book.total - counts.reserved - counts.sold
  return counts
end

local function shortage(book, order)
  local bought = items(book, function(other)
    return other.buyer == order.buyer and HOLDS_ITEMS[other.state]
  end)
  if bought + order.count > math.min(book.per_buyer or math.huge, book.rules.per_buyer or math.huge) then
    return "over_limit"
  end
  return books.counts(book).available < order.count and "sold_out" or nil
end

local function move(lines, orders, state, count)
  for at, order in ipairs(orders) do
    local book = lines[at].book
    local moved = { id = order.id, buyer = order.buyer, data = order.data, count = count or order.count, state = state }
    book.original[order.id] = book.original[order.id] or order.count
    book.orders[order.id], orders[at] = moved, moved
    book.changes[#book.changes + 1] = book.rules.feed and moved or nil
  end
  return orders, true
end

local function find(lines, id)
  local orders, missing = {}, nil
  for at, line in ipairs(lines) do
    orders[at] = line.book.orders[id]
    missing = missing or not orders[at] and at
  end
  if missing and next(orders) then
    return "conflict", missing
  end
  for at, order in ipairs(orders) do
    if order.state ~= orders[1].state or order.buyer ~= orders[1].buyer then
      return "conflict", at
    end
  end
  return orders
end

--- `state` is "sold" to buy, or "reserved".
function books.place(lines, purchase, state)
  local orders, at_fault = find(lines, purchase.order)
  if at_fault then
    return orders, at_fault
  elseif orders[1] then
    for at, line in ipairs(lines) do
      if orders[at].buyer ~= purchase.buyer or line.book.original[purchase.order] ~= line.count then
        return "conflict", at
      end
    end
    if orders[1].state == "reserved" and state == "sold" then
      return move(lines, orders, state)
    end
    return HOLDS_ITEMS[orders[1].state] and orders or orders[1].state, not HOLDS_ITEMS[orders[1].state] and 1
  end
  for at, line in ipairs(lines) do
    local rules = line.book.rules
    orders[at] = { id = purchase.order, buyer = purchase.buyer, data = purchase.data, count = line.count }
    local refusal = rules.closes and "ended" or rules.opens and "not_open" or shortage(line.book, orders[at])
    if refusal then
      return refusal, at
    end
  end
  return move(lines, orders, state)
end

-- For each way to settle, where it takes an order from each state. "same" changes nothing; other states are refused.
local OUTCOMES = {
  confirm = { reserved = "sold", sold = "same" },
  late = { reserved = "sold", sold = "same", expired = "sold" },
  unreserve = { reserved = "cancelled", cancelled = "same" },
  cancel = { reserved = "cancelled", sold = "cancelled", cancelled = "same" },
  refund = { sold = "cancelled", cancelled = "same" },
  keep = { sold = "sold" },
  extend = { reserved = "reserved" },
  lapse = { reserved = "expired" },
}

function books.settle(lines, id, way, keep)
  local orders, at_fault = find(lines, id)
  if at_fault or not orders[1] then
    return at_fault and orders or "no_order", at_fault or 1
  end
  local state = orders[1].state
  local outcome = OUTCOMES[way][state]
  if not outcome then
    return REFUSALS[state], 1
  elseif outcome == "same" or keep and keep >= orders[1].count then
    return orders, false
  end
  for at, line in ipairs(state == "expired" and lines or {}) do
    local refusal = shortage(line.book, orders[at])
    if refusal then
      move(lines, orders, "cancelled")
      return refusal, at
    end
  end
  return move(lines, orders, outcome, keep)
end

return books
