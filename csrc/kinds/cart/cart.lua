-- Does to an order in each of the cart's stocks what kinds/stock does to one. Returns a list with the reply for each
-- line, or a refusal that names the line at fault.
--
-- Lines can be settled apart, so the orders cannot show a second copy what the first did. The record has its reply.
local MOST_UNITS, id, lines = 200, ARG.order, {}
local earlier = redis.call("GET", KEY.record)
if earlier then
  return cmsgpack.unpack(earlier)
end
local ledger, open = require("kinds.stock.lib.ledger"), require("kinds.stock.lib.open")

local function open_lines()
  local read_line, units = require("kinds.stock.lib.line"), 0
  for item = 1, ITEMS do
    -- stylua: ignore
    local stock, refusal = open(
      ledger, ITEM_KEY.name, ITEM_KEY.details, ITEM_KEY.feed, ITEM_KEY.units, ITEM_KEY.waiting, ITEM_KEY.orders,
      ITEM_KEY.buyers, ITEM_KEY.reservations, ITEM_KEY.orders_2, ITEM_KEY.buyers_2, ITEM_KEY.reservations_2
    )
    local line = read_line(ledger, stock, ITEM_ARG.terms)
    units = units + (stock and stock.shelf and line.count or 0)
    refusal = refusal or line.objection or units > MOST_UNITS and { ok = "config a cart has at most 200 named units" }
    if refusal then
      return refusal, item
    end
    line.details = string.format("%d#%s", line.count, ARG.stocks) .. (MAYBE_ARG.has_data and " " .. ARG.data or "")
    lines[item] = line
  end
end

-- There are no orders, or one for each line: all in one state, of one buyer, and marked for these stocks if at all.
local function find_orders()
  local missing, has_some = nil, false
  for at, line in ipairs(lines) do
    line.order = ledger.orders().find(line.stock, id)
    missing, has_some = missing or not line.order and at, has_some or line.order
  end
  if missing then
    return has_some and { ok = "conflict" }, missing
  end
  local first = lines[1].order
  for at, line in ipairs(lines) do
    local order = line.order
    local stocks = string.match(order.details or "", "^%d+#(%d+)") or ARG.stocks
    if order.state ~= first.state or order.buyer ~= first.buyer or stocks ~= ARG.stocks then
      return { ok = "conflict" }, at
    end
  end
end

-- All lines lapse together, after the shortest reservation among them.
local function place_all(place)
  local span = math.huge
  for _, only_judges in ipairs({ true, false }) do
    for at, line in ipairs(lines) do
      local replies = {}
      span, ledger.work = math.min(span, line.span), 0
      line.span = only_judges and line.span or span
      place(ledger, line, { id }, { ARG.buyer }, replies, 1, 1, only_judges)
      if type(replies[1]) == "table" then
        return replies[1], at
      end
      line.report = replies[1]
    end
  end
end

local function decide()
  local place = require("kinds.stock.lib.place")
  if lines[1].places and not lines[1].order then
    return place_all(place)
  end
  return require("kinds.stock.lib.settle")(ledger, lines, ARG.buyer, place)
end

local late = require("client.lib.late")(ledger.now, ARG.deadline)
if late then
  return late
end
local reply, at_fault
for _, step in ipairs({ open_lines, find_orders, decide }) do
  if not reply then
    reply, at_fault = step()
  end
end
local orders, reports, changed = ledger.orders(), {}, false
for at, line in ipairs(lines) do
  if line.stock.w > 0 then
    orders.catch_up(line.stock)
  end
  reports[at] = not reply and (line.report or orders.report(line.order))
  changed = changed or line.report or line.order and line.order.changed
end
ledger.flush()
if reply and reply.err then
  return { err = string.format("%s (line %d)", reply.err, at_fault or 1) }
end
reply = reply and { ok = (string.gsub(reply.ok, "^%S+", string.format("%%0 %d", at_fault or 1))) } or reports
if changed or reply.ok and MAYBE_ARG.in_doubt then
  -- The deletion comes first, or the record would be refused at maxmemory.
  redis.call("DEL", KEY.record)
  redis.call("SET", KEY.record, cmsgpack.pack(reply), "PXAT", string.format("%d", ARG.deadline + 1000))
end
return reply
