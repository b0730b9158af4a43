-- For the ledger's mover: makes the function by which the reservations, the wait list, the units and the feed follow an
-- order's move. It held `before` items, and holds `after`. The function returns the order's extra as it is now.
return function(ledger, stock, from, state, count, ends, before, after, count_text, end_text)
  local shelf, feed, now, call = stock.shelf, stock.logs and stock.keys.feed, ledger.now_text, redis.call
  local add, remove, reservations = ledger.add, ledger.remove, stock.reservations
  local list = (from == "w" or state == "w") and require("kinds.stock.lib.list")
  local word = feed and ({ r = "reserved", s = "sold", c = "cancelled", e = "expired", w = "waiting" })[state]
  if ends and ends > stock.furthest + 0 then
    stock.furthest = end_text
    ledger.set(stock, "furthest", end_text)
  end
  if ends and ends - ledger.now > stock.longest + 0 then
    stock.longest = string.format("%d", ends - ledger.now)
    ledger.set(stock, "longest", stock.longest)
  end

  local function log(id, buyer, ...)
    -- stylua: ignore
    call(
      "XADD", feed, "*", "at_ms", now, "order", id, "state", word, "count", count_text, "buyer", buyer,
      "expires_ms", end_text, ...
    )
    if stock.awaited then
      stock.awaited = false
      remove("HDEL", stock.keys.totals, "awaited")
      redis.pcall("PUBLISH", feed, "")
    end
  end

  return function(id, buyer, extra, details, removes)
    if ends then
      add("ZADD", reservations, end_text, id)
    elseif from == "r" then
      remove("ZREM", reservations, id)
    end
    if list then
      extra = list(ledger, stock, id, count, extra, state == "w")
    elseif before > after and stock.w > 0 then
      stock.is_current = false
    end
    local units = shelf and shelf.move(extra, from, state, count, before, after, removes)
    if feed then
      local data = details and string.match(details, " (.*)")
      if not (data or units) then
        log(id, buyer)
      elseif data and units then
        log(id, buyer, "data", data, "units", units)
      else
        log(id, buyer, data and "data" or "units", data or units)
      end
    end
    return extra
  end
end
