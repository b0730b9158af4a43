-- The ledger's functions for orders that exist. An order is { stock, id, state, count, ends, extra, buyer, details,
-- text }, where `text` is its stored form and the state is r, s, c, e or w.
return function(ledger)
  local now, follow = ledger.now, require("kinds.stock.lib.follow")

  -- The order as it is stored, or nil. `stored` is what Redis had for it, if that has been read.
  local function read(stock, id, stored)
    local text = stock.known[id] or stored or stored == nil and redis.call("HGET", stock.orders, id)
    if not text then
      return nil
    end
    local state, count, ends, extra, buyer = string.match(text, "^(.) (%d+) (%d+)([^ ]*) (.*)$")
    local details = stock.has_details
      and (stock.described and stock.described[id] or redis.call("HGET", stock.details, id))
    -- stylua: ignore
    return {
      stock = stock, id = id, state = state, count = count == "1" and 1 or count + 0, ends = state == "r" and ends + 0,
      extra = extra, buyer = buyer, details = details, text = text, changed = false,
    }
  end

  local function count_for_buyer(stock, buyer, gain)
    local total = (stock.bought[buyer] or redis.call("HGET", stock.buyers, buyer) or 0) + gain
    stock.bought[buyer] = math.max(total, 0)
    if total > 0 then
      local words = stock.buyer_words
      words[#words + 1], words[#words + 2] = buyer, string.format("%d", total)
    else
      stock.emptied = stock.emptied or {}
      stock.emptied[#stock.emptied + 1] = buyer
    end
  end

  -- Gives an order a state, and perhaps the end of a reservation or a lower count. With `removes`, what it gives up
  -- leaves the sale.
  local function move(order, state, ends, count, removes)
    local stock, from, had, buyer = order.stock, order.state, order.count, order.buyer
    if not stock.order_words then
      ledger.touch(stock)
    end
    count = count or had
    local before, after = (from == "r" or from == "s") and had or 0, (state == "r" or state == "s") and count or 0
    if before > 0 then
      stock[from] = stock[from] - before
    end
    if after > 0 then
      stock[state] = stock[state] + after
    end
    if not removes then
      stock.available = stock.available + before - after
    end
    local gain = after - (from == "w" and had or before)
    if gain ~= 0 and buyer ~= "" then
      count_for_buyer(stock, buyer, gain)
    end
    local is_described = count ~= had and not order.details
    local count_text, end_text =
      count == 1 and "1" or string.format("%d", count), ends and string.format("%d", ends) or "0"
    order.state, order.count, order.ends, order.changed = state, count, ends, true
    if is_described then
      order.details = string.format("%d", had)
    end
    follow(ledger, order, from, before, after, count_text, end_text, is_described, removes)
    local text, words = state .. " " .. count_text .. " " .. end_text .. order.extra .. " " .. buyer, stock.order_words
    local size = #words
    order.text, stock.known[order.id], words[size + 1], words[size + 2] = text, text, order.id, text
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
    if not order then
      return nil
    end
    local ends = order.ends
    ledger.work = ledger.work + #order.extra / 128 + #(order.details or "") / 1024
    if ends and ends <= now or order.state == "w" and stock.is_closed then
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
    local mark = stock.mark or string.match(stock.history, "^[^ ]*")
    local text = (order.changed and "1 " or "0 ") .. mark .. " " .. order.text
    if order.state == "w" then
      ledger.flush()
      place = redis.call("ZCOUNT", stock.waiting, "-inf", string.match(order.extra, "%d+$"))
    end
    return (order.details or place) and { text, order.details or false, place } or text
  end

  return { move = move, catch_up = catch_up, find = find, report = report }
end
