-- Reads the main hash of a stock in any format, which docs/keys.md describes. Returns the stock, or else nil and the
-- reply that says why not: a status if the name is free, and an error if it is taken.
--
-- stock.r and stock.s are the items that are reserved and sold, and stock.w the orders that wait. stock.shut is what
-- every new order is told, and stock.mark names its latest change.
-- A stock `is_current` while nothing in it has lapsed, and no waiting order can be served.
return function(ledger, keys)
  -- stylua: ignore
  local field = redis.pcall(
    "HMGET", keys.totals,
    "redlatch_format", "available", "left", "reserved", "sold", "longest", "furthest", "details", "history"
  )
  local format = field[1]
  if field.err and not string.find(field.err, "WRONGTYPE", 1, true) then
    return nil, field
  elseif format and format ~= "2" and format ~= "3" then
    return nil, { ok = "config the stock is in a newer format: upgrade redlatch" }
  end
  local available, reserved, sold =
    tonumber(field[format and 3 or 2]), field[4] == "0" and 0 or tonumber(field[4]), tonumber(field[5])
  -- Until `longest` and `furthest` mark it as ours, a stock is known by its three counts, with orders or nothing else.
  local marked = field[6] and field[7]
  if
    not (available and reserved and sold)
    or not marked and redis.call("HLEN", keys.totals) ~= 3 and redis.call("EXISTS", keys[1]) == 0
  then
    if redis.call("EXISTS", keys.totals) == 1 then
      return nil, { err = "WRONGTYPE the key holds something that is not a stock" }
    end
    return nil, { ok = "no_stock the stock was never set up, or has been deleted: call init first" }
  end
  local mark, lineage, changes, checked, server, stopped =
    string.match(field[9] or "", "^(([^.]+%.[^.]+)%.([^ ]+)) ([^ ]+) ([^ ]+) ?(.*)$")
  local first_key = format and 4 or 1
  local stock = {
    keys = keys,
    format = format or "1",
    orders = keys[first_key],
    buyers = keys[first_key + 1],
    reservations = keys[first_key + 2],
    available = available,
    r = reserved,
    s = sold,
    w = 0,
    stored_sold = field[5],
    longest = field[6] or "0",
    furthest = field[7] or "0",
    has_details = field[8],
    mark = mark or "-",
    lineage = lineage,
    changes = changes and changes + 0 or 0,
    checked = checked,
    server = server,
    is_current = reserved == 0,
    known = {},
    bought = {},
  }
  if not marked then
    stock.fields = { "longest", "0", "furthest", "0" }
  end
  if format then
    local rule = redis.call("HMGET", keys.totals, "per_buyer", "reservation", "opens", "closes", "feed", "awaited")
    stock.limit, stock.span, stock.logs, stock.awaited = tonumber(rule[1]), tonumber(rule[2]), rule[5], rule[6]
    if rule[4] and ledger.now >= tonumber(rule[4]) then
      stock.shut, stock.is_closed = { ok = "ended" }, true
    elseif rule[3] and ledger.now < tonumber(rule[3]) then
      stock.shut = { ok = "not_open" }
    end
  end
  if format == "3" then
    local more = redis.call("HMGET", keys.totals, "units", "waiting", "wait_list", "turns")
    stock.w, stock.wait_list, stock.turns = tonumber(more[2]) or 0, tonumber(more[3]), tonumber(more[4]) or 0
    stock.shelf = more[1] and require("kinds.stock.lib.shelf")(ledger, stock)
    stock.is_current = reserved == 0 and stock.w == 0
  end
  if stopped and stopped ~= "" then
    stock.stopped, stock.shut = stopped, require("kinds.stock.lib.rolled_back")
  end
  return stock
end
