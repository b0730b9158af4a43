-- Makes the function that adds an order's event to its stock's feed. The numbers come as text.
return function(ledger, now)
  local call, WORDS = redis.call, { r = "reserved", s = "sold", c = "cancelled", e = "expired", w = "waiting" }

  local function add(feed, order, count, ends, ...)
    -- stylua: ignore
    call(
      "XADD", feed, "*", "at_ms", now, "order", order.id, "state", WORDS[order.state], "count", count,
      "buyer", order.buyer, "expires_ms", ends, ...
    )
  end

  return function(order, count, ends, units)
    local stock, data = order.stock, order.details and string.match(order.details, " (.*)")
    local feed = stock.keys.feed
    if data and units then
      add(feed, order, count, ends, "data", data, "units", units)
    elseif data or units then
      add(feed, order, count, ends, data and "data" or "units", data or units)
    else
      add(feed, order, count, ends)
    end
    if stock.awaited then
      stock.awaited = false
      ledger.remove("HDEL", stock.keys.totals, "awaited")
      redis.pcall("PUBLISH", feed, "")
    end
  end
end
