-- Has the details, the reservations, the wait list, the units and the feed follow an order that has been placed, or
-- has come `from` another state. It held `before` items, and holds `after`. It may change the order's extra.
--
-- Only the event is written at once: that needs a right of its own, and a refusal must change nothing.
return function(ledger, order, from, before, after, count_text, end_text, is_described, removes)
  local stock, id, state, ends, details = order.stock, order.id, order.state, order.ends, order.details
  if is_described then
    local set = require("kinds.stock.lib.set")
    if not stock.has_details then
      set(stock, "details", "1")
    end
    stock.has_details, stock.described = true, stock.described or {}
    stock.described[id] = details
    ledger.queue("additions", "HSET", stock.details, id, details)
  end
  if ends then
    ledger.queue("additions", "ZADD", stock.reservations, end_text, id)
  elseif from == "r" then
    ledger.queue("removals", "ZREM", stock.reservations, id)
  end
  if ends and ends ~= stock.last_end then
    local set = require("kinds.stock.lib.set")
    stock.last_end = ends
    if ends > stock.furthest + 0 then
      stock.furthest = end_text
      set(stock, "furthest", end_text)
    end
    if ends - ledger.now > stock.longest + 0 then
      stock.longest = string.format("%d", ends - ledger.now)
      set(stock, "longest", stock.longest)
    end
  end
  if from == "w" or state == "w" then
    order.extra = require("kinds.stock.lib.list")(ledger, stock, id, order.count, order.extra, state == "w")
  elseif before > after and stock.w > 0 then
    stock.is_current = false
  end
  local units = stock.shelf and stock.shelf.move(order.extra, from, state, order.count, before, after, removes)
  if not stock.logs then
    return
  end
  local data = details and string.match(details, " (.*)")
  local word = state == "s" and "sold"
    or state == "r" and "reserved"
    or ({ c = "cancelled", e = "expired", w = "waiting" })[state]
  local more = data and units and { "data", data, "units", units }
    or (data or units) and { data and "data" or "units", data or units }
  -- stylua: ignore
  redis.call(
    "XADD", stock.feed, "*", "at_ms", ledger.now_text, "order", id, "state", word, "count", count_text,
    "buyer", order.buyer, "expires_ms", end_text, unpack(more or order, 1, more and #more or 0)
  )
  if stock.awaited then
    stock.awaited = false
    ledger.queue("removals", "HDEL", stock.totals, "awaited")
    redis.pcall("PUBLISH", stock.feed, "")
  end
end
