-- Answers the calls on one stock that share a script, in their order, by settle.lua and, if given, place.lua.
--
-- The order itself makes success repeatable. Only an extend does not show in it, so that request's record says "done".
-- A refusal is recorded only when another copy is unanswered, which must be refused too.
return function(make_place)
  local MOST_WORK, ledger, count = 180, require("kinds.stock.lib.ledger"), ITEMS
  local stock, no_stock = require("kinds.stock.lib.open")(ledger, require("kinds.stock.lib.keys"))
  if no_stock and no_stock.err then
    return no_stock
  end
  local replies, buyers, lines_of, has_records, records = {}, {}, {}, nil, nil
  local read_line, find, report =
    require("kinds.stock.lib.line"), require("kinds.stock.lib.find"), require("kinds.stock.lib.report")
  for item = 1, count do
    local terms, buyer = ITEM_ARG.terms, ITEM_ARG.buyer
    if buyer ~= "" then
      buyers[#buyers + 1] = buyer
    end
    replies[item], lines_of[terms] = ITEM_ARG.order, lines_of[terms] or { read_line(ledger, stock, terms) }
  end
  if stock then
    ledger.fetch(stock.orders, stock.known, replies)
    ledger.items, stock.buyers_ahead = count, buyers[2] and buyers
  end

  local function any_record()
    local keys = {}
    for item = 1, count do
      keys[item] = ITEM_KEY.record
    end
    return redis.call("EXISTS", unpack(keys)) > 0
  end

  -- luacheck: ignore 212/item
  local function earlier(item)
    if has_records == nil then
      has_records = count == 1 or any_record()
    end
    return has_records and redis.call("GET", ITEM_KEY.record)
  end

  local place, settle, in_time
  for item = 1, count do
    local lines, id, deadline, reply = lines_of[ITEM_ARG.terms], replies[item], ITEM_ARG.deadline, nil
    local line = lines[1]
    if deadline ~= in_time then
      reply = require("client.lib.late")(ledger.now, deadline)
      in_time = not reply and deadline
    end
    reply = reply or no_stock or line.objection or ledger.work > MOST_WORK and require("kinds.stock.lib.again")
    if not reply then
      line.order = (stock.known[id] or not stock.is_current) and find(ledger, stock, id)
      if line.places then
        place = place or make_place(ledger, earlier)
        reply = place(lines, id, ITEM_ARG.buyer, item)
      else
        settle = settle or require("kinds.stock.lib.settle")(ledger, earlier)
        reply = settle(lines, item)
      end
      if stock.w > 0 then
        ledger.catch_up(stock)
      end
    end
    if reply and line.in_doubt and reply.ok or not reply and line.action == "extend" and line.order.changed then
      records = records or {}
      records[item] = reply and string.match(reply.ok, "^(.-) @") or reply and reply.ok or "done"
    end
    replies[item] = reply or report(ledger, line.order)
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
