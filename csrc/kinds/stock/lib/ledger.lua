-- Every change to an order, with all that must change with it. What has changed is kept in `stock.known` and
-- `stock.bought`, and is written by `flush` with one command for each key. So a range may be read only after a flush.
--
-- An order is { stock, id, state, count, ends, extra, buyer, details, text }, where `text` is its stored form and the
-- state is r, s, c, e or w.
local call, format, micros = redis.call, string.format, require("client.lib.now_us")
local now = (micros - micros % 1000) / 1000
local now_text = format("%d", now)
local additions, removals, touched, has_written, ledger

local function later(writes, command, key, first, second)
  local words = writes and writes[key]
  if words then
    local size = #words
    words[size + 1], words[size + 2] = first, second
    return writes
  end
  words = { command, key, first, second }
  if writes then
    writes[key], writes[#writes + 1] = words, words
  end
  return writes or { words, [key] = words }
end

-- Counts the script as a change to the stock, which gets its next mark.
--
-- At maxmemory Redis refuses a script only its first write, and never a deletion. The first write here changes nothing
-- and the deletion deletes nothing, so what gives back can go on, and what takes is told `ledger.full`. A script that
-- `only_takes` needs neither.
local function touch(stock, only_takes)
  if stock.order_words then
    return
  elseif not (has_written or only_takes) then
    local outcome = redis.pcall("HSET", stock.keys.totals, "sold", stock.stored_sold)
    ledger.full = outcome ~= 0 and call("HDEL", stock.keys.totals, "") and outcome
  end
  has_written, touched, stock.touched_before = true, stock, touched
  stock.order_words, stock.buyer_words = { "HSET", stock.orders, nil, nil }, { "HSET", stock.buyers, nil, nil }
  if not stock.has_changed then
    -- No server takes over within a millisecond of a change.
    local lineage = stock.checked == now_text and stock.lineage or require("kinds.stock.lib.epoch")(ledger, stock)
    stock.has_changed, stock.mark = true, format("%s.%d", lineage, stock.changes + 1)
  end
end

-- Sets a field of the main hash.
local function set(stock, name, value)
  touch(stock)
  local fields = stock.fields or {}
  stock.fields, fields[#fields + 1], fields[#fields + 2] = fields, name, value
end

local function flush()
  for at = 1, additions and #additions or 0 do
    call(unpack(additions[at]))
  end
  while touched do
    local stock = touched
    if stock.order_words[3] then
      call(unpack(stock.order_words))
    end
    if stock.buyer_words[3] then
      call(unpack(stock.buyer_words))
    end
    for at = 1, stock.emptied and #stock.emptied or 0 do
      local buyer = stock.emptied[at]
      removals = stock.bought[buyer] == 0 and later(removals, "HDEL", stock.buyers, buyer) or removals
    end
    local history = stock.mark
      .. " "
      .. now_text
      .. " "
      .. stock.server
      .. (stock.stopped and " " .. stock.stopped or "")
    -- stylua: ignore
    call(
      "HSET", stock.keys.totals, stock.format == "1" and "available" or "left", format("%d", stock.available),
      "reserved", stock.r == 0 and "0" or format("%d", stock.r), "sold", format("%d", stock.s), "history", history,
      unpack(stock.fields or {})
    )
    touched, stock.order_words, stock.fields, stock.emptied = stock.touched_before, false, nil, nil
  end
  for at = 1, removals and #removals or 0 do
    call(unpack(removals[at]))
  end
  additions, removals = nil, nil
end

-- The items that a buyer has. That of an `item` is read together with the others in `ledger.buyers`.
local function bought(stock, buyer, item)
  local count = stock.bought[buyer]
  if count then
    return count
  elseif item then
    stock.had = stock.had or call("HMGET", stock.buyers, unpack(ledger.buyers))
    count = stock.had[item]
  else
    count = call("HGET", stock.buyers, buyer)
  end
  return not count and 0 or count == "1" and 1 or count + 0
end

-- Makes the function that takes orders of `had` items from a state, or from none, to another state and count. `ends` is
-- for a reservation. With `removes`, what they give up leaves the sale. `has` is the buyer's items, if they are known.
--
-- Only an event is written at once: that needs a right of its own, and a refusal must change nothing.
local function mover(stock, from, had, state, count, ends, removes)
  local before, after = (from == "r" or from == "s") and had or 0, (state == "r" or state == "s") and count or 0
  local count_text, end_text = count == 1 and "1" or format("%d", count), ends and format("%d", ends) or "0"
  local head, known, buyers = state .. " " .. count_text .. " " .. end_text, stock.known, stock.bought
  local freed, gain =
    removes and 0 or before - after, (state == "w" and count or after) - (from == "w" and had or before)
  local follow = (ends or from or stock.logs or stock.format == "3")
    and require("kinds.stock.lib.follow")(ledger, stock, from, state, count, ends, before, after, count_text, end_text)

  return function(id, buyer, extra, details, has)
    if not stock.order_words then
      touch(stock)
    end
    stock.available = stock.available + freed
    if before > 0 then
      stock[from] = stock[from] - before
    end
    if after > 0 then
      stock[state] = stock[state] + after
    end
    if gain ~= 0 and buyer ~= "" then
      local total, words = (has or bought(stock, buyer)) + gain, stock.buyer_words
      if total > 0 then
        local size = #words
        buyers[buyer], words[size + 1], words[size + 2] = total, buyer, total == 1 and "1" or format("%d", total)
      else
        stock.emptied = stock.emptied or {}
        buyers[buyer], stock.emptied[#stock.emptied + 1] = 0, buyer
      end
    end
    if details and not from or count ~= had and not details then
      details = require("kinds.stock.lib.describe")(ledger, stock, id, details or format("%d", had))
    end
    if follow then
      extra = follow(id, buyer, extra, details, removes)
    end
    local text, words = head .. extra .. " " .. buyer, stock.order_words
    local size = #words
    known[id], words[size + 1], words[size + 2] = text, id, text
    return text, extra, details
  end,
    head
end

-- `work` counts what the script has done for units, and `spare` what it may yet do for orders that nobody has asked
-- about. Both go by the cost of moving one order. Within one flush, nothing may be added to a key after its removal.
ledger = {
  now = now,
  now_text = now_text,
  micros = micros,
  work = 0,
  spare = 50,
  full = false,
  buyers = false,
  touch = touch,
  set = set,
  flush = flush,
  bought = bought,
  mover = mover,
  add = function(command, key, first, second)
    additions = later(additions, command, key, first, second)
  end,
  remove = function(command, key, member)
    removals = later(removals, command, key, member)
  end,
  -- The functions for orders that exist, which a script that only places new ones does not make.
  orders = function()
    ledger.made = ledger.made or require("kinds.stock.lib.orders")(ledger)
    return ledger.made
  end,
}
return ledger
