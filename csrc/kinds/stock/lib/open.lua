-- Reads the main hash of a stock in any format, which docs/keys.md describes. Returns the stock, or else nil and the
-- reply that says why not: a status if the name is free, and an error if it is taken.
--
-- stock.r and stock.s are the items that are reserved and sold, and stock.w the orders that wait. stock.shut is what
-- every new order is told. A stock `is_current` while nothing in it has lapsed, and no waiting order can be served.
return function(ledger, totals, details, feed, units, waiting, orders, buyers, reservations, ...)
  -- stylua: ignore
  local field = redis.pcall(
    "HMGET", totals,
    "redlatch_format", "available", "left", "reserved", "sold", "longest", "furthest", "details", "history"
  )
  local format = field[1]
  if field.err and not string.find(field.err, "WRONGTYPE", 1, true) then
    return nil, field
  elseif format and format ~= "2" and format ~= "3" then
    return nil, { ok = "config the stock is in a newer format: upgrade redlatch" }
  elseif format then
    orders, buyers, reservations = ...
  end
  local available, sold = tonumber(field[format and 3 or 2]), tonumber(field[5])
  local reserved = field[4] == "0" and 0 or tonumber(field[4])
  -- Until `longest` and `furthest` mark it as ours, a stock is known by its three counts, with orders or nothing else.
  local marked = field[6] and field[7]
  if
    not (available and reserved and sold)
    or not marked and redis.call("HLEN", totals) ~= 3 and redis.call("EXISTS", orders) == 0
  then
    if redis.call("EXISTS", totals) == 1 then
      return nil, { err = "WRONGTYPE the key holds something that is not a stock" }
    end
    return nil, { ok = "no_stock the stock was never set up, or has been deleted: call init first" }
  end
  -- stylua: ignore
  local stock = {
    totals = totals, orders = orders, buyers = buyers, reservations = reservations, details = details, feed = feed,
    format = format or "1", available = available, r = reserved, s = sold, w = 0, is_current = reserved == 0,
    longest = field[6] or "0", furthest = field[7] or "0", has_details = field[8], history = field[9] or "",
    known = {}, bought = {},
  }
  if not marked then
    stock.fields = { "longest", "0", "furthest", "0" }
  end
  if format then
    local rule = redis.call("HMGET", totals, "per_buyer", "reservation", "opens", "closes", "feed", "awaited")
    stock.limit, stock.span, stock.logs, stock.awaited = rule[1] and rule[1] + 0, rule[2], rule[5], rule[6]
    if rule[4] and ledger.now >= rule[4] + 0 then
      stock.shut, stock.is_closed = { ok = "ended" }, true
    elseif rule[3] and ledger.now < rule[3] + 0 then
      stock.shut = { ok = "not_open" }
    end
  end
  if format == "3" then
    local more = redis.call("HMGET", totals, "units", "waiting", "wait_list", "turns")
    stock.w, stock.wait_list, stock.turns = tonumber(more[2]) or 0, tonumber(more[3]), tonumber(more[4]) or 0
    stock.units, stock.waiting, stock.is_current = units, waiting, reserved == 0 and stock.w == 0
    stock.shelf = more[1] and require("kinds.stock.lib.shelf")(ledger, stock)
  end
  if string.find(stock.history, "!", 1, true) then
    stock.stopped, stock.shut = string.match(stock.history, "!(%d+)"), require("kinds.stock.lib.rolled_back")
  end
  return stock
end
