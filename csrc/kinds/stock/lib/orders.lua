-- The ledger's functions for orders that exist.
return function(ledger)
  local now, last, move_alike = ledger.now, nil, nil
  local last_from, last_had, last_state, last_count, last_ends, last_removes

  -- The order as it is stored, or nil. `stored` is what Redis had for it, if that has been read.
  local function read(stock, id, stored)
    local text = stock.known[id] or stored or stored == nil and redis.call("HGET", stock.orders, id)
    if not text then
      return nil
    end
    local state, count, ends, extra, buyer = string.match(text, "^(.) (%d+) (%d+)([^ ]*) (.*)$")
    local details = stock.has_details
      and (stock.described and stock.described[id] or redis.call("HGET", stock.keys.details, id))
    -- stylua: ignore
    return {
      stock = stock, id = id, state = state, count = count == "1" and 1 or count + 0, ends = state == "r" and ends + 0,
      extra = extra, buyer = buyer, details = details, text = text, changed = false,
    }
  end

  -- Gives an order a state, and perhaps the end of a reservation or a lower count.
  local function move(order, state, ends, count, removes)
    local stock, from, had = order.stock, order.state, order.count
    count = count or had
    -- stylua: ignore
    if
      stock ~= last or from ~= last_from or had ~= last_had or state ~= last_state or count ~= last_count
      or ends ~= last_ends or removes ~= last_removes
    then
      last, last_from, last_had, last_state, last_count, last_ends, last_removes =
        stock, from, had, state, count, ends, removes
      move_alike = ledger.mover(stock, from, had, state, count, ends, removes)
    end
    order.text, order.extra, order.details = move_alike(order.id, order.buyer, order.extra, order.details)
    order.state, order.count, order.ends, order.changed = state, count, ends, true
  end

  -- Does a slice of what is due. Returns whether there may be more.
  local function catch_up(stock)
    local more = not stock.is_current and require("kinds.stock.lib.catch_up")(ledger, stock, read, move)
    stock.is_current = not more
    return more
  end

  -- The order as it stands now, or nil. What is due comes first, if it may be served by that.
  local function find(stock, id, stored)
    if stock.w > 0 then
      catch_up(stock)
    end
    local order = read(stock, id, stored)
    local ends = order and order.ends
    if ends and ends <= now or order and order.state == "w" and stock.is_closed then
      move(order, "e")
      order.changed = false
    elseif ends then
      stock.reach = stock.reach or now + stock.longest
      if ends > stock.reach and ends > now + stock.longest and ends <= stock.furthest + 0 then
        move(order, "r", now + stock.longest)
        order.changed = false
      end
    end
    return order
  end

  -- The reply for an order: "<1 if it changed, or 0> <the stock's mark> <its stored form>". If there are
  -- details or a place in the wait list, it is a list of those three.
  local function report(order)
    local stock, place = order.stock, nil
    local text = (order.changed and "1 " or "0 ") .. stock.mark .. " " .. order.text
    if order.state == "w" then
      ledger.flush()
      place = redis.call("ZCOUNT", stock.keys.waiting, "-inf", string.match(order.extra, "%d+$"))
    end
    return (order.details or place) and { text, order.details or false, place } or text
  end

  return { move = move, catch_up = catch_up, find = find, report = report }
end
