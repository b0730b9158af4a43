-- Answers the calls on one stock that share a script, in their order. `place` is place.lua, if they may need it.
--
-- The order itself makes success repeatable. Only an extend does not show in it, so that call's record says "done".
-- A refusal is recorded only when another copy is unanswered, which must be refused too.
return function(place)
  local count, ledger = ITEMS, require("kinds.stock.lib.ledger")
  local stock, no_stock = require("kinds.stock.lib.open")(ledger, require("kinds.stock.lib.keys"))
  if no_stock and no_stock.err then
    return no_stock
  end
  -- luacheck: ignore 211/ARGV
  local ARGV, ids, buyers = ARGV, { nil }, { nil }
  for item = 1, count do
    ids[item], buyers[item] = ITEM_ARG.order, ITEM_ARG.buyer
  end
  ledger.items = count
  -- Each reply takes the place of what was stored.
  local replies = stock and redis.call("HMGET", stock.orders, unpack(ids)) or {}
  local has_records = redis.call("EXISTS", KEY.order_records) == 1

  local item, last = 1, 0
  local lines_by_terms, terms, line, deadline, late, records, settle
  while item <= count do
    -- The calls up to `last` have the same terms and deadline.
    if item > last then
      local first = item
      if terms then
        lines_by_terms = lines_by_terms or {}
        lines_by_terms[terms] = line
      end
      terms = ITEM_ARG.terms
      line = lines_by_terms and lines_by_terms[terms] or require("kinds.stock.lib.line")(ledger, stock, terms)
      if ITEM_ARG.deadline ~= deadline then
        deadline, late = ITEM_ARG.deadline, require("client.lib.late")(ledger.now, ITEM_ARG.deadline)
      end
      repeat
        item = item + 1
      until ITEM_ARG.terms ~= terms or ITEM_ARG.deadline ~= deadline
      item, last = first, item - 1
    end

    local id, buyer, next_item, order = ids[item], buyers[item], item + 1, nil
    local is_recorded = has_records or line.in_doubt or line.action == "extend"
    records = records or is_recorded and require("kinds.stock.lib.records")(ledger)
    local earlier = has_records and records.find(deadline, terms, id, buyer)
    -- A give-back is left for a script that can serve the wait list with it, unless that is behind anyway.
    local reply = earlier and earlier ~= "done" and { ok = earlier }
      or late
      or no_stock
      or line.objection
      or (ledger.work > 100 or not place and ledger.spare < 25 and stock.is_current)
        and require("kinds.stock.lib.again")
    if reply then
      replies[item] = reply
    elseif line.places and not (replies[item] or stock.known[id]) then
      next_item = place(ledger, line, ids, buyers, replies, item, is_recorded and item or last)
    else
      local orders = ledger.made or ledger.orders()
      settle, order = settle or require("kinds.stock.lib.settle"), orders.find(stock, id, replies[item])
      line.order, line.alone = order, line.alone or { line }
      reply = not (earlier and order) and settle(ledger, line.alone, buyer, place)
      if stock.w > 0 then
        orders.catch_up(stock)
      end
      replies[item] = reply or orders.report(order)
    end
    if is_recorded and next_item > item and not earlier then
      local outcome = line.in_doubt and type(replies[item]) == "table" and replies[item].ok
        or line.action == "extend" and order and order.changed and "done"
      if outcome then
        records.keep(outcome, deadline, terms, id, buyer)
      end
    end
    item = next_item
  end
  ledger.flush()
  if records then
    records.write()
  end
  return replies
end
