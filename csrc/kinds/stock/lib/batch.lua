-- Answers the calls on one stock that share a script, in their order. `make_place` is place.lua, if they may need it.
--
-- The order itself makes success repeatable. Only an extend does not show in it, so that request's record says "done".
-- A refusal is recorded only when another copy is unanswered, which must be refused too.
return function(make_place)
  -- luacheck: ignore 211/ARGV 212/item
  local ARGV, count, ledger = ARGV, ITEMS, require("kinds.stock.lib.ledger")
  local stock, no_stock = require("kinds.stock.lib.open")(ledger, require("kinds.stock.lib.keys"))
  if no_stock and no_stock.err then
    return no_stock
  end
  local ids, buyers, has_records, records = { nil }, { nil }, nil, nil
  for item = 1, count do
    ids[item], buyers[item] = ITEM_ARG.order, ITEM_ARG.buyer
  end
  ledger.buyers = buyers
  -- Each reply takes the place of what was stored.
  local replies, known = stock and redis.call("HMGET", stock.orders, unpack(ids)) or {}, stock and stock.known

  -- What another copy of a request was told. The records are the last keys.
  local function earlier(item)
    if has_records == nil and count > 1 then
      has_records = redis.call("EXISTS", unpack(KEYS, #KEYS - count + 1)) > 0
    end
    local outcome = has_records ~= false and redis.call("GET", ITEM_KEY.record)
    return outcome and { ok = outcome }
  end

  local lines_by_terms, terms, line, in_time, judge, enter, settle
  for item = 1, count do
    local id, reply, order = ids[item], nil, nil
    if ITEM_ARG.terms ~= terms then
      if terms then
        lines_by_terms = lines_by_terms or {}
        lines_by_terms[terms] = line
      end
      terms = ITEM_ARG.terms
      line = lines_by_terms and lines_by_terms[terms] or require("kinds.stock.lib.line")(ledger, stock, terms)
      line.objection = no_stock or line.objection
      if line.places and not judge then
        judge, enter = make_place(ledger)
      end
    end
    if ITEM_ARG.deadline ~= in_time then
      reply = require("client.lib.late")(ledger.now, ITEM_ARG.deadline)
      in_time = not reply and ITEM_ARG.deadline
    end

    if reply or line.objection or ledger.work > 100 then
      reply = reply or line.objection or require("kinds.stock.lib.again")
    elseif line.places and not (replies[item] or known[id]) then
      local buyer = buyers[item]
      local refusal, has, extra = judge(line, buyer, item)
      reply = refusal or has_records ~= false and earlier(item) or enter(line, id, buyer, item, has, extra)
    else
      local orders = ledger.made or ledger.orders()
      settle = settle or require("kinds.stock.lib.settle")(ledger, earlier)
      order = orders.find(stock, id, replies[item])
      line.order, line.alone = order, line.alone or { line }
      reply = settle(line.alone, buyers[item], item)
      if stock.w > 0 then
        orders.catch_up(stock)
      end
      reply = reply or orders.report(order)
    end
    if line.may_record then
      local refusal = line.in_doubt and type(reply) == "table" and reply.ok
      records = records or {}
      records[item] = refusal and (string.match(refusal, "^(.-) @") or refusal)
        or line.action == "extend" and order and order.changed and "done"
    end
    replies[item] = reply
  end
  ledger.flush()
  for item = 1, records and count or 0 do
    if records[item] then
      local keep_record = require("kinds.stock.lib.keep_record")
      keep_record(ITEM_KEY.record, records[item], ITEM_ARG.deadline)
    end
  end
  return replies
end
