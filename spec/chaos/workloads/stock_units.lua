-- Named units and a wait list, ordered in crowds that share scripts. The actors keep moving on to a new stock.
local history = require "spec.chaos.history"
local stock_audit = require "spec.chaos.stock_audit"

local actions, checks = {}, {}

local UNITS, ORDERS, CROWD = 24, 150, 6

local function names(first, count)
  local list = {}
  for at = 1, count do
    list[at] = "u" .. (first + at) % UNITS
  end
  return list
end

local function units_of(order)
  return order.units and table.concat(order.units, ",") or "-"
end

-- In nginx, one of the callers sometimes vanishes while the script is under way.
local function in_a_crowd(actor, fn)
  if rawget(_G, "ngx") then
    local threads, vanishing = {}, actor.random:up_to(4 * CROWD)
    for at = 1, CROWD do
      threads[at] = ngx.thread.spawn(fn)
    end
    ngx.sleep(0.001)
    for at, thread in ipairs(threads) do
      assert(at == vanishing and (ngx.thread.kill(thread) or true) or ngx.thread.wait(thread))
    end
    return
  end
  local loop = require("cqueues").new()
  for _ = 1, CROWD do
    loop:wrap(fn)
  end
  assert(loop:loop())
end

local function call(actor, stock)
  local id, way =
    actor.random:up_to(ORDERS), actor.random:pick { "reserve", "reserve", "reserve", "confirm", "cancel", "refund" }
  if way == "reserve" then
    local units = id % 4 == 0 and names(id, 1 + id % 3) or nil
    return stock:reserve { order = id, count = 1 + id % 3, units = units, wait_list = not units }
  end
  return stock[way](stock, id, ({ confirm = { late = true }, refund = { keep = 1 } })[way])
end

function actions.units(actor)
  local name, answered = actor:current "units", true
  local stock = actor.client:stock(name)
  if not actor.ready[name] then
    actor.ready[name] = actor:did(
      "init",
      stock:init(names(0, UNITS), { wait_list = 8, reservation = 0.05, feed = true })
    ) ~= nil
    if not actor.ready[name] then
      return false
    end
    actor:record("shelf", name, UNITS)
  end
  in_a_crowd(actor, function()
    local order, message, code = actor:did("units", call(actor, stock))
    if order then
      actor:record("unit_told", name, order.id, order.state, order.count, units_of(order))
    end
    answered = answered and (order or message == code)
  end)
  return answered
end

local function audit(actor, name)
  local stock = actor.client:stock(name)
  stock_audit.await_lapses(actor, stock)
  for position, event in ipairs(stock_audit.events(stock)) do
    local order = event.order
    actor:record("unit_fed", name, position, order.id, order.state, order.count, units_of(order))
  end
  for order in stock:orders() do
    actor:record("unit_order", name, order.id, order.state, order.count, units_of(order))
  end
  for unit, state in stock:units() do
    actor:record("unit", name, unit, state)
  end
end

local HOLDS = { reserved = true, sold = true }

local function outcome(order)
  return ("%s %s %s %s"):format(order.id, order.state, order.count, order.units)
end

local function each_held(order)
  return (order and HOLDS[order.state] and order.units or ""):gmatch "[^,]+"
end

-- Returns the last event of each order, and by unit that of the order which holds it.
local function replay(fed, free, report)
  local latest, holder, line = {}, {}, {}
  for _, event in ipairs(fed) do
    local before = latest[event.id]
    local takes = HOLDS[event.state] and not (before and HOLDS[before.state])
    for _, first in ipairs(takes and line or {}) do
      if first == before then
        break
      elseif latest[first.id] == first and first.count <= free then
        report("an order got units while an older waiting order fitted", first, event)
      end
    end
    for unit in each_held(before) do
      holder[unit], free = nil, free + 1
    end
    for unit in each_held(event) do
      if holder[unit] then
        report("a unit is in two live orders", holder[unit], event)
      end
      holder[unit], free = event, free - 1
    end
    latest[event.id], line[#line + 1] = event, event.state == "waiting" and event or nil
  end
  return latest, holder
end

local function check_stock(stock, report)
  local terms, happened = stock.shelf[1], {}
  table.sort(stock.unit_fed, function(a, b)
    return a.position < b.position
  end)
  local latest, holder = replay(stock.unit_fed, terms.initial, report)
  for _, event in ipairs(stock.unit_fed) do
    happened[outcome(event)] = true
  end
  for _, told in ipairs(stock.unit_told) do
    if not happened[outcome(told)] then
      report("a caller was told of units that the feed lacks", told)
    end
  end
  for _, order in ipairs(stock.unit_order) do
    if not latest[order.id] or outcome(latest[order.id]) ~= outcome(order) then
      report("replaying the feed does not give a stored order", order, latest[order.id])
    end
  end
  for _, unit in ipairs(stock.unit) do
    if unit.state ~= (holder[unit.name] and holder[unit.name].state or "free") then
      report("replaying the feed does not give a unit's state", unit, holder[unit.name])
    end
  end
  if #stock.unit ~= terms.initial then
    report(("%d units are left"):format(#stock.unit), terms)
  end
end

--- No unit is in two live orders, and none is lost. Nobody gets one while an older waiting order fits. The feed replays
--- to every order and unit, and callers saw only what it has.
function checks.units(events, report)
  local kinds = { shelf = true, unit_told = true, unit_fed = true, unit_order = true, unit = true }
  for _, group in pairs(history.per_resource(events, kinds)) do
    local stock = {}
    for kind in pairs(kinds) do
      stock[kind] = {}
    end
    for _, event in ipairs(group) do
      table.insert(stock[event.kind], event)
    end
    check_stock(stock, report)
  end
end

return {
  actions = actions,
  codes = { "sold_out", "taken", "waiting", "expired", "cancelled", "no_order", "not_sold" },
  events = {
    shelf = { "resource", "initial" },
    unit_told = { "resource", "id", "state", "count", "units" },
    -- As the audit found them:
    unit_fed = { "resource", "position", "id", "state", "count", "units" },
    unit_order = { "resource", "id", "state", "count", "units" },
    unit = { "resource", "name", "state" },
  },
  audits = { shelf = audit },
  checks = checks,
}
