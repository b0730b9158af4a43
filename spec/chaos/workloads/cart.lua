-- Carts on two stocks with rules and feeds: refunds, late confirms, and readers of the feed. Stocks sell out, so the
-- actors keep moving on to a new pair.
local history = require "spec.chaos.history"
local stock_audit = require "spec.chaos.stock_audit"

local actions, checks = {}, {}

local ITEMS, PER_BUYER, BUYERS, ORDERS, COUNTS = 60, 4, 20, 80, { 2, 1 }

local function open(actor, name)
  local stocks = { actor.client:stock("{" .. name .. "}:1"), actor.client:stock("{" .. name .. "}:2") }
  return actor.redlatch.cart { { stocks[1], COUNTS[1] }, { stocks[2], COUNTS[2] } }, stocks
end

-- The second stock gets its rules by being converted.
local function set_up(actor, name, stocks)
  local rules = { per_buyer = PER_BUYER, reservation = 0.1, feed = true }
  if not actor.ready[name] then
    actor.ready[name] = actor:did("init", stocks[1]:init(ITEMS, rules)) ~= nil
      and actor:did("init", stocks[2]:init(ITEMS)) ~= nil
      and actor:did("init", stocks[2]:configure(rules))
      and {}
    if actor.ready[name] then
      actor:record("pair", name, ITEMS, PER_BUYER)
    end
  end
  return actor.ready[name]
end

local function note(actor, name, ...)
  local order, message, code = actor:did("cart", ...)
  for at, line in ipairs(order and (order.lines or { order }) or {}) do
    actor:record("line_told", name, at, line.id, line.state, line.count, line.changed and "changed" or "same")
  end
  return order or message == code
end

local function settle(actor, name, cart, stocks)
  local id, way = actor.random:up_to(ORDERS), actor.random:pick { "late", "late", "unreserve", "refund", "extend" }
  if way == "late" then
    return note(actor, name, cart:confirm(id, { late = true }))
  elseif way == "refund" then
    return note(actor, name, stocks[1]:refund(id, { keep = 1 }))
  elseif way == "unreserve" then
    return note(actor, name, cart:unreserve(id))
  end
  actor:record("extending", name, id)
  local order, message, code = actor:did("cart", cart:extend(id, 0.1))
  return order or message == code
end

local function follow(actor, name, stocks, cursors)
  local at = actor.random:up_to(#stocks)
  local events = actor:did("events", stocks[at]:events { after = cursors[at], wait = 0.002, count = 10 })
  for _, event in ipairs(events or {}) do
    actor:record("line_read", name, at, "c" .. (cursors[at] or 0), "c" .. event.cursor, event.order.id)
    cursors[at] = event.cursor
  end
  return events
end

-- All actors draw from the same few ids, so carts are repeated and settled from other processes.
function actions.cart(actor)
  local name, id = actor:current "cart", actor.random:up_to(ORDERS)
  local cart, stocks = open(actor, name)
  local cursors = set_up(actor, name, stocks)
  if not cursors then
    return false
  end
  local method = actor.random:pick { "buy", "reserve", "reserve", "reserve" }
  local placed = note(actor, name, cart[method](cart, { order = id, buyer = "buyer" .. id % BUYERS }))
  return settle(actor, name, cart, stocks) and follow(actor, name, stocks, cursors) and placed
end

local function audit(actor, name)
  for at, stock in ipairs(select(2, open(actor, name))) do
    stock_audit.await_lapses(actor, stock)
    for position, event in ipairs(stock_audit.events(stock)) do
      local order, cursor = event.order, "c" .. event.cursor
      actor:record("line_fed", name, at, position, cursor, order.id, order.buyer, order.state, order.count)
    end
    for order in stock:orders() do
      actor:record("line_stored", name, at, order.id, order.state, order.count)
    end
    local counts = assert(stock:counts())
    actor:record("line_counts", name, at, counts.available, counts.sold)
  end
end

local HOLDS_ITEMS = { reserved = true, sold = true }
local STEPS = {
  new = { reserved = true, sold = true },
  reserved = { sold = true, cancelled = true, expired = true },
  expired = { sold = true, cancelled = true },
  sold = {},
  cancelled = {},
}

local function items_of(order)
  return order and HOLDS_ITEMS[order.state] and order.count or 0
end

local function outcome(order)
  return ("%s %s %s"):format(order.id, order.state, order.count)
end

-- Returns the last event of each order, and the items that they hold.
local function replay(stock, terms, extensions, report)
  local latest, held, by_buyer, extended = {}, 0, {}, {}
  for _, event in ipairs(stock.line_fed) do
    local id, before = event.id, latest[event.id]
    local from = before and before.state or "new"
    if from == "reserved" and event.state == from then
      extended[id] = (extended[id] or 0) + 1
      if extended[id] > (extensions[id] or 0) then
        report("a reservation was made or extended once too often", before, event)
      end
    elseif
      not STEPS[from][event.state] and not (from == "sold" and event.state == from and event.count < before.count)
    then
      report("the feed has a step that nobody may have asked for", event, before)
    end
    local change = items_of(event) - items_of(before)
    latest[id], held, by_buyer[event.buyer] = event, held + change, (by_buyer[event.buyer] or 0) + change
    if change > 0 and (held > terms.initial or by_buyer[event.buyer] > terms.limit) then
      report("the stock or a buyer's limit was exceeded", terms, event)
    end
  end
  return latest, held
end

local function check_books(stock, terms, extensions, report)
  local latest, held = replay(stock, terms, extensions, report)
  local stored = {}
  for _, order in ipairs(stock.line_stored) do
    stored[order.id] = order
    if not latest[order.id] or outcome(latest[order.id]) ~= outcome(order) then
      report("replaying the feed does not give a stored order", order, latest[order.id])
    end
  end
  for id, event in pairs(latest) do
    if not stored[id] then
      report("the feed has an order that is not stored", event)
    end
  end
  for _, counts in ipairs(stock.line_counts) do
    if counts.sold ~= held or counts.available + counts.sold ~= terms.initial then
      report(("the counts do not add up, with %d in orders"):format(held), terms, counts)
    end
  end
  return stored
end

local function check_callers(stock, report)
  local happened, follows, changer = {}, {}, {}
  for position, event in ipairs(stock.line_fed) do
    happened[outcome(event)], follows[position > 1 and stock.line_fed[position - 1].cursor or "c0"] = true, event
  end
  for _, told in ipairs(stock.line_told) do
    if not happened[outcome(told)] then
      report("a caller was told of a change that the feed lacks", told)
    elseif told.changed == "changed" and changer[outcome(told)] then
      report("two callers were told that they made one change", changer[outcome(told)], told)
    elseif told.changed == "changed" then
      changer[outcome(told)] = told
    end
  end
  for _, read in ipairs(stock.line_read) do
    local due = follows[read.after]
    if not due or due.cursor ~= read.cursor or due.id ~= read.id then
      report("a reader did not get the feed's next event", read, due)
    end
  end
end

--- Each feed has every change once and in order, and replays to the orders, within the stock and the limit at each
--- step. Callers and readers saw only what it has. A cart's lines end alike.
function checks.cart(events, report)
  local kinds = { pair = true, extending = true }
  local stock_kinds = { "line_told", "line_read", "line_fed", "line_stored", "line_counts" }
  for _, kind in ipairs(stock_kinds) do
    kinds[kind] = true
  end
  for _, group in pairs(history.per_resource(events, kinds)) do
    local stocks, extensions, stored, terms = { {}, {} }, {}, {}, nil
    for _, kind in ipairs(stock_kinds) do
      stocks[1][kind], stocks[2][kind] = {}, {}
    end
    for _, event in ipairs(group) do
      if event.kind == "pair" then
        terms = event
      elseif event.kind == "extending" then
        extensions[event.id] = (extensions[event.id] or 0) + 1
      else
        table.insert(stocks[event.line][event.kind], event)
      end
    end
    for at, stock in ipairs(stocks) do
      table.sort(stock.line_fed, function(a, b)
        return a.position < b.position
      end)
      stored[at] = check_books(stock, terms, extensions, report)
      check_callers(stock, report)
    end
    for at = 1, 2 do
      for id, order in pairs(stored[at]) do
        local other = stored[3 - at][id]
        if not other or at == 1 and other.state ~= order.state then
          report("the lines of a cart differ", order, other)
        end
      end
    end
  end
end

return {
  actions = actions,
  codes = { "sold_out", "over_limit", "expired", "cancelled", "no_order", "sold", "not_sold" },
  -- A cursor is recorded with a letter before it, so that it is never read as a number.
  events = {
    pair = { "resource", "initial", "limit" },
    extending = { "resource", "id" },
    line_told = { "resource", "line", "id", "state", "count", "changed" },
    line_read = { "resource", "line", "after", "cursor", "id" },
    -- As the audit found them:
    line_fed = { "resource", "line", "position", "cursor", "id", "buyer", "state", "count" },
    line_stored = { "resource", "line", "id", "state", "count" },
    line_counts = { "resource", "line", "available", "sold" },
  },
  audits = { pair = audit },
  checks = checks,
}
