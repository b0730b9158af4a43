-- Orders and reservations. A stock sells out, so the actors keep moving on to a new one.
local history = require "spec.chaos.history"
local stock_audit = require "spec.chaos.stock_audit"

local actions, checks = {}, {}

local STOCK, PER_BUYER, BUYERS, ORDERS = 60, 4, 30, 120

local function note_order(actor, name, id, ...)
  local order, message, code = actor:did("order", ...)
  local state = order and order.state or (code == "expired" or code == "cancelled") and code
  if state then
    actor:record("order", name, id, state)
  end
  return order or message == code
end

-- All actors draw from the same few ids, so orders are repeated, confirmed and cancelled from other processes.
function actions.stock(actor)
  local name, random = actor:current "stock", actor.random
  local stock = actor.client:stock(name, { per_buyer = PER_BUYER, reservation = 0.2 })
  if not actor.ready[name] and actor:set_up(name, stock, STOCK) then
    actor:record("stock", name, STOCK, PER_BUYER)
  end
  if not actor.ready[name] then
    return false
  end
  local id = random:up_to(ORDERS)
  local request = { order = id, buyer = "buyer" .. id % BUYERS, count = 1 + id % 2 }
  local answered = note_order(actor, name, id, stock[random:pick { "buy", "reserve", "reserve" }](stock, request))
  id = random:up_to(ORDERS)
  if random:chance(0.2) then
    actor:record("cancelling", name, id)
    note_order(actor, name, id, stock:cancel(id))
  else
    note_order(actor, name, id, stock:confirm(id))
  end
  local counts = actor:did("count", stock:counts())
  if counts then
    actor:record("counts", name, counts.available, counts.reserved, counts.sold)
  end
  return answered and counts
end

local function audit(actor, name)
  local stock = actor.client:stock(name)
  stock_audit.await_lapses(actor, stock)
  for order in stock:orders() do
    actor:record("stored", name, order.id, order.buyer, order.count, order.state)
  end
  local counts = assert(stock:counts())
  actor:record("counts", name, counts.available, counts.reserved, counts.sold)
end

local function check_orders(stock, report)
  for _, told in ipairs(stock.order) do
    local stored = stock.stored[told.id]
    local state = stored and stored.state
    local moved_on = told.state == "reserved" and state ~= "cancelled" and state
      or state == "cancelled" and stock.cancelling[told.id]
    if state ~= told.state and not moved_on then
      report(("an order of %s is not as its buyer was told"):format(told.resource), told, stored)
    end
  end
end

local function check_totals(stock, report)
  local terms, sold, by_buyer = stock.stock[1], 0, {}
  for _, order in pairs(stock.stored) do
    if order.state == "sold" then
      sold, by_buyer[order.buyer] = sold + order.count, (by_buyer[order.buyer] or 0) + order.count
      if by_buyer[order.buyer] > terms.limit then
        report(("a buyer exceeded the limit of %s"):format(terms.resource), terms, order)
      end
    end
  end
  table.sort(stock.counts, history.by_time)
  for _, counts in ipairs(stock.counts) do
    if counts.available < 0 or counts.available + counts.reserved + counts.sold ~= terms.initial then
      report(("the counts of %s do not add up"):format(terms.resource), terms, counts)
    end
  end
  local final = stock.counts[#stock.counts]
  if final.sold ~= sold then
    report(("the orders of %s come to %d"):format(terms.resource, sold), final)
  end
end

--- Stock is conserved, buyers stay within their limit, and an order ends as its buyer was told.
function checks.stock(events, report)
  local kinds = { stock = true, order = true, counts = true, stored = true, cancelling = true }
  for _, group in pairs(history.per_resource(events, kinds)) do
    local stock = { stock = {}, order = {}, counts = {}, stored = {}, cancelling = {} }
    for _, event in ipairs(group) do
      local list = stock[event.kind]
      list[(event.kind == "stored" or event.kind == "cancelling") and event.id or #list + 1] = event
    end
    check_orders(stock, report)
    check_totals(stock, report)
  end
end

return {
  actions = actions,
  codes = { "sold_out", "over_limit", "expired", "cancelled", "no_order" },
  events = {
    stock = { "resource", "initial", "limit" },
    cancelling = { "resource", "id" },
    order = { "resource", "id", "state" }, -- as a buyer was told
    stored = { "resource", "id", "buyer", "count", "state" }, -- as the audit found it
    counts = { "resource", "available", "reserved", "sold" },
  },
  audits = { stock = audit },
  checks = checks,
}
