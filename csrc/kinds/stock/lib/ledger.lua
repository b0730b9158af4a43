-- Every change to an order, with all that must change with it. Each thing is read from Redis once, and what has changed
-- is written by `flush`, with one command for each key. So a range may be read only after a flush.
--
-- An order is { stock, id, state, count, ends, extra, buyer, details, text }, where `text` is its stored form. Its
-- state is r, s, c, e or w, or nil until it is placed.
local call, format, micros = redis.call, string.format, require("client.lib.now_us")
local now = (micros - micros % 1000) / 1000
local now_text = format("%d", now)

-- `work` counts what the script has done, and `spare` what it may yet do for orders that nobody has asked about. Both
-- go by the cost of moving one order. `full` is Redis's refusal of a write, if it is out of memory.
local ledger = { now = now, micros = micros, work = 0, spare = 50, items = 1 }
local additions, removals, touched, has_written = {}, {}, {}, false
local last_end, last_end_text

local function later(writes, command, key, first, second)
  local words = writes[key]
  if words then
    local size = #words
    words[size + 1], words[size + 2] = first, second
  else
    words = { command, key, first, second }
    writes[key], writes[#writes + 1] = words, words
  end
end

-- Within one flush, nothing may be added to a key after it was removed from it.
function ledger.add(command, key, first, second)
  later(additions, command, key, first, second)
end

function ledger.remove(command, key, member)
  later(removals, command, key, member)
end

-- Counts the script as a change to the stock, and gives the stock its mark.
--
-- At maxmemory Redis refuses a script only its first write, and never a deletion. The first write here changes nothing
-- and the deletion deletes nothing, so what gives back can go on, and what takes is refused by `full`.
local function touch(stock)
  if stock.is_touched then
    return
  elseif not has_written then
    local outcome = redis.pcall("HSET", stock.keys.totals, "sold", stock.stored_sold)
    has_written, ledger.full = true, outcome ~= 0 and call("HDEL", stock.keys.totals, "") and outcome
  end
  stock.is_touched, touched[#touched + 1] = true, stock
  if not stock.mark then
    -- No server takes over within a millisecond of a change.
    if stock.checked ~= now_text then
      local check_epoch = require("kinds.stock.lib.epoch")
      check_epoch(ledger, stock)
    end
    stock.change = format("%d", stock.changes + 1)
    stock.mark = stock.lineage .. "." .. stock.change
  end
end
ledger.touch = touch

-- Sets a field of the main hash.
function ledger.set(stock, name, value)
  touch(stock)
  local fields = stock.fields or {}
  stock.fields, fields[#fields + 1], fields[#fields + 2] = fields, name, value
end

function ledger.flush()
  if not touched[1] then
    return
  end
  for at = 1, #additions do
    call(unpack(additions[at]))
  end
  for at = 1, #touched do
    local stock = touched[at]
    local emptied = stock.emptied
    for each = 1, emptied and #emptied or 0 do
      if stock.bought[emptied[each]] == 0 then
        later(removals, "HDEL", stock.buyers, emptied[each])
      end
    end
    -- stylua: ignore
    call(
      "HSET", stock.keys.totals, stock.column, format("%d", stock.available), "reserved", format("%d", stock.r),
      "sold", format("%d", stock.s),
      "history", stock.lineage .. " " .. stock.change .. " " .. now_text .. " " .. stock.server,
      unpack(stock.fields or {})
    )
    stock.is_touched, stock.fields, stock.emptied = nil, nil, nil
  end
  for at = 1, #removals do
    call(unpack(removals[at]))
  end
  additions, removals, touched = {}, {}, {}
end

-- Reads fields of a hash into what is known of it.
local function fetch(key, known, fields)
  local values = call("HMGET", key, unpack(fields))
  for at = 1, #fields do
    local field = fields[at]
    if known[field] == nil then
      known[field] = values[at]
    end
  end
end
ledger.fetch = fetch

-- The items that a buyer has. The first question also reads those of `stock.buyers_ahead`.
local function bought(stock, buyer)
  local known = stock.bought
  if known[buyer] == nil and stock.buyers_ahead then
    fetch(stock.buyers, known, stock.buyers_ahead)
    stock.buyers_ahead = nil
  end
  local count = known[buyer]
  if count == nil then
    count = call("HGET", stock.buyers, buyer)
    known[buyer] = count
  end
  return count and count + 0 or 0
end
ledger.bought = bought

-- Gives an order a state, and perhaps the end of a reservation or a lower count. With `removes`, what it gives up
-- leaves the sale. Only its event is written at once: that needs a right of its own, and a refusal must change nothing.
function ledger.move(order, state, ends, count, removes)
  local stock, id, buyer, from, had = order.stock, order.id, order.buyer, order.state, order.count
  if not stock.is_touched then
    touch(stock)
  end
  count = count or had
  local before, after = (from == "r" or from == "s") and had or 0, (state == "r" or state == "s") and count or 0
  local count_text, end_text = count == 1 and "1" or format("%d", count), "0"
  if before > 0 then
    stock[from] = stock[from] - before
  end
  if after > 0 then
    stock[state] = stock[state] + after
  end
  if not removes then
    stock.available = stock.available + before - after
  end
  if before > after and stock.w > 0 then
    stock.is_current = false
  end
  local units = stock.shelf and stock.shelf.move(order, state, count, before, after, removes)

  if ends then
    if ends ~= last_end then
      last_end, last_end_text = ends, format("%d", ends)
    end
    end_text = last_end_text
    later(additions, "ZADD", stock.reservations, end_text, id)
    if ends > stock.furthest then
      stock.furthest = ends
      ledger.set(stock, "furthest", end_text)
    end
    if ends - now > stock.longest then
      stock.longest = ends - now
      ledger.set(stock, "longest", format("%d", ends - now))
    end
  elseif from == "r" then
    later(removals, "ZREM", stock.reservations, id)
  end
  if from == "w" or state == "w" then
    local list = require("kinds.stock.lib.list")
    list(ledger, order, state == "w")
    before, after = from == "w" and had or before, state == "w" and count or after
  end
  if buyer ~= "" and after ~= before then
    local total = bought(stock, buyer) + after - before
    stock.bought[buyer] = total > 0 and total or 0
    if total > 0 then
      later(additions, "HSET", stock.buyers, buyer, total == 1 and "1" or format("%d", total))
    else
      stock.emptied = stock.emptied or {}
      stock.emptied[#stock.emptied + 1] = buyer
    end
  end

  local details = order.details
  if details and not from or not details and count ~= had then
    details = details or format("%d", had)
    stock.described = stock.described or {}
    order.details, stock.described[id] = details, details
    later(additions, "HSET", stock.keys.details, id, details)
    if not stock.has_details then
      stock.has_details = true
      ledger.set(stock, "details", "1")
    end
  end
  local text = state .. " " .. count_text .. " " .. end_text .. order.extra .. " " .. buyer
  order.state, order.count, order.ends, order.text, order.changed = state, count, ends, text, true
  stock.known[id], ledger.work = text, ledger.work + 1
  later(additions, "HSET", stock.orders, id, text)
  if stock.logs then
    ledger.log = ledger.log or require("kinds.stock.lib.log")(ledger, now_text)
    ledger.log(order, count_text, end_text, units)
  end
end

-- The order as it is stored, or nil.
function ledger.read(stock, id)
  local text = stock.known[id]
  if text == nil then
    text = call("HGET", stock.orders, id)
  end
  if text then
    local state, count, ends, extra, buyer = string.match(text, "^(%a) (%d+) (%d+)([^ ]*) (.*)$")
    local details = stock.has_details
      and (stock.described and stock.described[id] or call("HGET", stock.keys.details, id))
    -- stylua: ignore
    return {
      stock = stock, id = id, state = state, count = count == "1" and 1 or count + 0, ends = state == "r" and ends + 0,
      extra = extra, buyer = buyer, details = details, text = text, changed = false,
    }
  end
end

-- Does a slice of what is due. Returns whether there may be more.
function ledger.catch_up(stock)
  local more = not stock.is_current and require("kinds.stock.lib.catch_up")(ledger, stock)
  stock.is_current = not more
  return more
end

return ledger
