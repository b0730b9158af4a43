-- What one script has changed in its stocks. Changed orders and buyers are kept in `stock.known` and `stock.bought`,
-- and all is written by `flush`, with one command for each key. So a range may be read only after a flush.
--
-- `work` counts what the script has done for units, data and the wait list, and `spare` what it may yet do for orders
-- that nobody has asked about. Both go by the cost of moving one order.
local micros = require("client.lib.now_us")
local now = (micros - micros % 1000) / 1000
-- stylua: ignore
local ledger = {
  now = now, now_text = string.format("%d", now), micros = micros, work = 0, spare = 50, items = 1,
  full = false, has_written = false, touched = false,
}

-- Counts the script as a change to the stock, which gets its next mark.
--
-- At maxmemory Redis refuses a script only its first write, and never a deletion. The first write here changes nothing
-- and the deletion deletes nothing, so what gives back can go on, and what takes is told `ledger.full`. A script that
-- `only_takes` needs neither.
function ledger.touch(stock, only_takes)
  if stock.order_words then
    return
  elseif not (ledger.has_written or only_takes) then
    local outcome = redis.pcall("HSET", stock.totals, "sold", string.format("%d", stock.s))
    ledger.full = outcome ~= 0 and redis.call("HDEL", stock.totals, "") and outcome
  end
  ledger.has_written, ledger.touched, stock.touched_before = true, stock, ledger.touched
  stock.order_words, stock.buyer_words = { "HSET", stock.orders, nil, nil }, { "HSET", stock.buyers, nil, nil }
  if not stock.mark then
    local lineage, change, time, server = string.match(stock.history, "^([^.]*%.[^.]*)%.([^ ]*) ([^ ]*) ([^ ]*)")
    -- No server takes over within a millisecond of a change.
    if time ~= ledger.now_text then
      lineage, server = require("kinds.stock.lib.epoch")(ledger, stock, lineage, change, server)
    end
    stock.mark, stock.server = string.format("%s.%d", lineage, (change or 0) + 1), server
  end
end

-- Queues a command of "additions" or "removals". Within one flush, nothing may be added to a key after its removal.
function ledger.queue(sort, command, key, first, second)
  local writes = ledger[sort]
  local words = writes and writes[key]
  if words then
    local size = #words
    words[size + 1], words[size + 2] = first, second
  elseif writes then
    words = { command, key, first, second }
    writes[key], writes[#writes + 1] = words, words
  else
    words = { command, key, first, second }
    ledger[sort] = { words, [key] = words }
  end
end

function ledger.flush()
  local call, stock, additions = redis.call, ledger.touched, ledger.additions
  for at = 1, additions and #additions or 0 do
    call(unpack(additions[at]))
  end
  while stock do
    if stock.order_words[3] then
      call(unpack(stock.order_words))
    end
    if stock.buyer_words[3] then
      call(unpack(stock.buyer_words))
    end
    for at = 1, stock.emptied and #stock.emptied or 0 do
      if stock.bought[stock.emptied[at]] == 0 then
        ledger.queue("removals", "HDEL", stock.buyers, stock.emptied[at])
      end
    end
    -- stylua: ignore
    call(
      "HSET", stock.totals, stock.format == "1" and "available" or "left", string.format("%d", stock.available),
      "reserved", stock.r == 0 and "0" or string.format("%d", stock.r), "sold", string.format("%d", stock.s), "history",
      stock.mark .. " " .. ledger.now_text .. " " .. stock.server .. (stock.stopped and " !" .. stock.stopped or ""),
      unpack(stock.fields or {})
    )
    stock.order_words, stock.fields, stock.emptied = false, nil, nil
    stock = stock.touched_before
  end
  local removals = ledger.removals
  for at = 1, removals and #removals or 0 do
    call(unpack(removals[at]))
  end
  ledger.touched = false
  if additions or removals then
    ledger.additions, ledger.removals = nil, nil
  end
end

-- The functions for orders that exist, which a script that only places new ones does not make.
function ledger.orders()
  ledger.made = ledger.made or require("kinds.stock.lib.orders")(ledger)
  return ledger.made
end

return ledger
