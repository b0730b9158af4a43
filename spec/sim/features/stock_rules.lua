-- docs/stock.md as functions of a book, which is one stock at one moment. stock_books.lua keeps the books.
--
-- A book has `exists`, `total`, `rules`, `orders` in the order of their placing and by id in `by_id`, and `shelf`, its
-- units as they were added, if it has any. Times are milliseconds by Redis's clock.
local rules = {}

local HOLDS = { reserved = true, sold = true }

local function copy(order, changes)
  local new = {}
  for _, source in ipairs { order, changes } do
    for name, value in pairs(source) do
      new[name] = value
    end
  end
  new.ends = new.state == "reserved" and new.ends or nil
  return new
end

local function position(list, wanted)
  for at, item in ipairs(list or {}) do
    if item == wanted then
      return at
    end
  end
end
rules.position = position

--- What callers and the feed see of an order.
function rules.describe(order)
  local fields = { order.id, order.buyer or "", order.state, order.count, order.data or "-", order.ends or "" }
  return table.concat(fields, "|") .. "|" .. table.concat(order.units or {}, ",")
end

function rules.items(book, wanted)
  local count = 0
  for _, order in ipairs(book.orders) do
    count = count + (wanted(order) and order.count or 0)
  end
  return count
end

function rules.available(book)
  return book.total - rules.items(book, function(order)
    return HOLDS[order.state]
  end)
end

function rules.unit_state(book, unit)
  for _, order in ipairs(book.orders) do
    if HOLDS[order.state] and position(order.units, unit) then
      return order.state
    end
  end
  return position(book.shelf, unit) and "free"
end

local function first_free(book, count)
  local units = {}
  for _, unit in ipairs(book.shelf or {}) do
    units[#units + 1] = #units < count and rules.unit_state(book, unit) == "free" and unit or nil
  end
  return book.shelf and units
end

function rules.waiting(book)
  local list = {}
  for _, order in ipairs(book.orders) do
    list[#list + 1] = order.state == "waiting" and order or nil
  end
  return list
end

--- The order once time has done its part.
function rules.aged(book, order, now)
  local is_over = order.state == "reserved" and order.ends <= now
    or order.state == "waiting" and now >= (book.rules.closes or math.huge)
  return is_over and copy(order, { state = "expired" }) or order
end

--- The waiting order that is to be served now, as it then is.
function rules.next_served(book, now)
  for _, order in ipairs(now < (book.rules.closes or math.huge) and rules.waiting(book) or {}) do
    if order.count <= rules.available(book) then
      local units = first_free(book, order.count)
      order = copy(order, { units = units, original_units = units, waits = false })
      return copy(order, { state = "reserved", ends = now + order.span })
    end
  end
end

--- Whether a lapse or a turn in the wait list has yet to be recorded.
function rules.is_behind(book, now)
  for _, order in ipairs(book.orders) do
    if rules.aged(book, order, now) ~= order then
      return true
    end
  end
  return rules.next_served(book, now) ~= nil
end

function rules.unfree_unit(book, units)
  for _, unit in ipairs(units) do
    local state = rules.unit_state(book, unit)
    if state ~= "free" then
      return state and "taken" or "no_unit", unit
    end
  end
end

-- "behind" is no answer: the call must first bring the book up to date.
local function shortage(line, order, now)
  local book, code, unit = line.book, nil, nil
  local has = rules.items(book, function(other)
    return other.buyer == order.buyer and (HOLDS[other.state] or other.state == "waiting")
  end)
  if order.buyer and has + order.count > math.min(line.per_buyer or math.huge, book.rules.per_buyer or math.huge) then
    code = "over_limit"
  elseif order.named then
    code, unit = rules.unfree_unit(book, order.units)
  elseif order.count > rules.available(book) then
    code = "sold_out"
  end
  if (code or book.shelf or rules.waiting(book)[1]) and rules.is_behind(book, now) then
    return "behind"
  end
  return code, unit
end

local function place(call, now)
  local orders, span = {}, math.huge
  for at, line in ipairs(call.lines) do
    local book = line.book
    local order = { id = call.id, buyer = call.buyer, data = call.data, count = line.count, cart = call.cart }
    order.units, order.named = line.units, line.units ~= nil
    order.state, order.span = call.method == "buy" and "sold" or "reserved", book.rules.reservation or line.reservation
    local code, unit = shortage(line, order, now)
    if now >= (book.rules.closes or math.huge) or now < (book.rules.opens or 0) then
      return { code = now < (book.rules.closes or math.huge) and "not_open" or "ended", line = at }
    elseif book.rules.per_buyer and not call.buyer then
      return { code = "config", line = at }
    elseif code == "sold_out" and call.wait_list and #rules.waiting(book) < (book.rules.wait_list or 0) then
      order.state, order.waits = "waiting", true
    elseif code then
      return { code = code, line = at, unit = unit }
    else
      order.units = order.units or first_free(book, order.count)
    end
    order.original, order.original_units = order.count, order.units
    orders[at], span = order, math.min(span, order.span)
  end
  for _, order in ipairs(orders) do
    order.ends = order.state == "reserved" and now + span or nil
  end
  return { changes = orders }
end

local function all_moved(orders, changes)
  local moved = {}
  for at, order in ipairs(orders) do
    moved[at] = copy(order, changes)
  end
  return { changes = moved }
end

local function place_again(call, orders)
  for at, line in ipairs(call.lines) do
    local differs = orders[at].buyer ~= call.buyer or orders[at].original ~= line.count
    for _, unit in ipairs(line.units or {}) do
      differs = differs or not position(orders[at].original_units, unit)
    end
    if differs then
      return { code = "conflict", line = at }
    end
  end
  local state = orders[1].state
  if state == "expired" or state == "cancelled" or state == "waiting" and call.method == "buy" then
    return { code = state }
  end
  return state == "reserved" and call.method == "buy" and all_moved(orders, { state = "sold" }) or { same = orders }
end

local function sell_late(call, orders, now)
  local verdict = all_moved(orders, { state = "sold" })
  for at, order in ipairs(verdict.changes) do
    local code, unit = shortage(call.lines[at], order, now)
    if code then
      return code == "behind" and { code = code }
        or { code = code, line = at, unit = unit, changes = all_moved(orders, { state = "cancelled" }).changes }
    end
    order.units = order.named and order.units or first_free(call.lines[at].book, order.count)
    order.original_units = order.units
  end
  return verdict
end

local function keep_some(call, order)
  local units = order.units and {}
  for _, unit in ipairs(call.kept_units or {}) do
    if not position(order.units, unit) then
      return { code = "no_unit", unit = unit }
    end
  end
  for at, unit in ipairs(order.units or {}) do
    local stays = call.kept_units and position(call.kept_units, unit) or not call.kept_units and at <= call.keep
    units[#units + 1] = stays and unit or nil
  end
  return call.keep >= order.count and { same = { order } } or all_moved({ order }, { count = call.keep, units = units })
end

-- For each method and state: "=" for no change, ">state" for a change, or a code.
local SETTLING = {
  confirm = { reserved = ">sold", sold = "=" },
  extend = { reserved = ">reserved" },
  unreserve = { reserved = ">cancelled", waiting = ">cancelled", cancelled = "=" },
  cancel = { reserved = ">cancelled", waiting = ">cancelled", sold = ">cancelled", cancelled = "=" },
  refund = { reserved = "not_sold", waiting = "not_sold", sold = ">cancelled", cancelled = "=" },
}

local function settle(call, orders, now)
  local state = orders[1].state
  local outcome = call.method == "order" and "=" or SETTLING[call.method][state] or state
  if call.late and state == "expired" and not orders[1].waits then
    return sell_late(call, orders, now)
  elseif (call.keep or 0) > 0 and (state == "sold" or state == "cancelled") then
    return state == "sold" and keep_some(call, orders[1]) or { code = state }
  elseif outcome:find "^>" then
    return all_moved(orders, { state = outcome:sub(2), ends = call.span and now + call.span })
  end
  return outcome == "=" and { same = orders } or { code = outcome }
end

--- What a call on an order does if it runs now: a `code` with perhaps a `line` and a `unit`, or the orders that stay
--- the `same`, or the orders after its `changes`. A refused late confirm has both a code and changes.
function rules.verdict(call, now)
  local orders, missing = {}, nil
  for at, line in ipairs(call.lines) do
    local book = line.book
    if not book.exists or not book.shelf and (line.units or call.kept_units or call.removes) then
      return { code = book.exists and "config" or "no_stock", line = at }
    end
    orders[at] = book.by_id[call.id] and rules.aged(book, book.by_id[call.id], now)
    missing = missing or not orders[at] and at
  end
  local places = call.method == "buy" or call.method == "reserve"
  if missing then
    return next(orders) and { code = "conflict", line = missing }
      or places and place(call, now)
      or { code = "no_order" }
  end
  for at, order in ipairs(call.cart and orders or {}) do
    if order.state ~= orders[1].state or order.buyer ~= orders[1].buyer or (order.cart or call.cart) ~= call.cart then
      return { code = "conflict", line = at }
    end
  end
  return places and place_again(call, orders) or settle(call, orders, now)
end

return rules
