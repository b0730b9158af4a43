-- Places the new orders of the calls from `item` to `last`, which have the terms of one line, and puts each reply into
-- `replies`. Stops at one whose order exists, which `replies` then shows, or when the script has done enough. Returns
-- the next call's number. A new order's reply begins with "n", and leaves out the buyer and data that the caller gave.
--
-- With `only_judges` it changes no order, and replies only with refusals. That is for a cart, and for a late confirm.
return function(ledger, line, ids, buyers, replies, item, last, only_judges)
  local stock, count, limit, units = line.stock, line.count, line.limit, line.units
  local known, bought, shelf, shut = stock.known, stock.bought, stock.shelf, not line.late and stock.shut
  local over_limit, sold_out, swept_for, follow
  while item <= last and not (replies[item] or known[ids[item]] or shelf and ledger.work > 100 and not only_judges) do
    local buyer, reply, has, must_sweep = buyers[item], shut, 0, false
    if not shut then
      if buyer ~= "" and (limit or stock.available >= count or line.waits) then
        has = bought[buyer]
        if not has then
          stock.had = buyers[2] and (stock.had or redis.call("HMGET", stock.buyers, unpack(buyers))) or stock.had
          has = (buyers[2] and stock.had or redis.call("HMGET", stock.buyers, buyer))[item]
          has = not has and 0 or has == "1" and 1 or has + 0
        end
      end
      if buyer == "" and stock.limit and not line.late then
        reply = { ok = "config the order needs a buyer, since the stock has a per_buyer rule" }
      elseif limit and has + count > limit and buyer ~= "" then
        over_limit = over_limit or { ok = "over_limit" }
        reply = over_limit
      elseif units then
        reply = shelf.check(units)
      elseif stock.available < count then
        sold_out = sold_out or { ok = "sold_out" }
        reply = sold_out
      end
      -- A lapse may lift a refusal, waiting orders come first, and a unit that has lapsed regains its place.
      if not stock.is_current then
        must_sweep = swept_for ~= item and (reply or stock.w > 0 or shelf)
        reply = (reply or stock.w > 0) and require("kinds.stock.lib.again")
      end
    end

    if must_sweep then
      swept_for = item
      ledger.orders().catch_up(stock)
    else
      local waits = reply and line.waits and reply == sold_out and stock.w < (stock.wait_list or 0)
      if waits or not reply then
        line.extra = waits and string.format("@%d", line.span)
          or not shelf and ""
          or units and "=" .. units
          or ";" .. shelf.pick(count)
        if not (stock.order_words or only_judges) then
          ledger.touch(stock, ledger.items == 1)
        end
        reply = not only_judges and ledger.full
      end
      if not (reply or only_judges) then
        local id, state, after = ids[item], waits and "w" or line.action == "buy" and "s" or "r", waits and 0 or count
        if state ~= line.state then
          line.state, line.ends = state, state == "r" and ledger.now + line.span
          line.end_text = line.ends and string.format("%d", line.ends) or "0"
          line.head = state .. " " .. line.count_text .. " " .. line.end_text
          line.reply = "n " .. stock.mark .. " " .. line.head
        end
        if not waits then
          stock.available, stock[state] = stock.available - count, stock[state] + count
        end
        if buyer ~= "" then
          local words = stock.buyer_words
          local size, total = #words, has == 0 and line.count_text or string.format("%d", has + count)
          bought[buyer], words[size + 1], words[size + 2] = has + count, buyer, total
        end
        if state ~= "s" or line.details or stock.logs or shelf then
          follow, line.id, line.buyer = follow or require("kinds.stock.lib.follow"), id, buyer
          follow(ledger, line, false, 0, after, line.count_text, line.end_text, line.details)
        end
        local words, extra = stock.order_words, line.extra
        local size, text = #words, line.head .. extra .. " " .. buyer
        known[id], words[size + 1], words[size + 2] = text, id, text
        reply = extra == "" and line.reply or waits and { line.reply .. extra, false, stock.w } or line.reply .. extra
      end
      replies[item], item = reply, item + 1
    end
  end
  return item
end
