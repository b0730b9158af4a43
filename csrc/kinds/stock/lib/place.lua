-- Makes the two steps of a new order, which a cart takes for all of its lines in turn.
--
-- `judge` returns a refusal, or else nil and what `enter` needs: the buyer's items if known, and the order's extra.
-- `enter` returns the order's reply, which begins with "n" and leaves out the buyer and data that the caller gave.
return function(ledger)
  local admit = require("kinds.stock.lib.admit")(ledger)

  local function judge(line, buyer, item)
    local stock = line.stock
    if stock.shut then
      return stock.shut
    elseif buyer == "" and stock.limit then
      return { ok = "config the order needs a buyer, since the stock has a per_buyer rule" }
    elseif not line.waits then
      return admit(line, buyer, item)
    end
    local refusal, has, extra = admit(line, buyer, item)
    if refusal and refusal.ok == "sold_out" and stock.w < (stock.wait_list or 0) then
      return nil, has, string.format("@%d", line.span)
    end
    return refusal, has, extra
  end

  local function join(line, id, buyer, has, extra)
    local stock = line.stock
    line.join = line.join or ledger.mover(stock, nil, line.count, "w", line.count)
    return { "n " .. stock.mark .. " " .. line.join(id, buyer, extra, line.details, has), false, stock.w }
  end

  local function enter(line, id, buyer, item, has, extra)
    local move = line.move
    if not move then
      ledger.touch(line.stock, not (ledger.buyers and ledger.buyers[2]))
      if ledger.full then
        return ledger.full
      end
    end
    has = has or buyer ~= "" and ledger.bought(line.stock, buyer, item)
    if line.waits and string.find(extra, "^@") then
      return join(line, id, buyer, has, extra)
    elseif not move then
      local ends = line.action == "reserve" and ledger.now + line.span
      local head
      move, head = ledger.mover(line.stock, nil, line.count, ends and "r" or "s", line.count, ends)
      line.move, line.reply = move, "n " .. line.stock.mark .. " " .. head
    end
    move(id, buyer, extra, line.details, has)
    return extra == "" and line.reply or line.reply .. extra
  end

  return judge, enter
end
