-- Gives the rules, the counts, or a page of orders or units.
local action, ledger = ARG.action, require("kinds.stock.lib.ledger")
local stock, refusal = require("kinds.stock.lib.open")(ledger, require("kinds.stock.lib.keys"))
if not stock then
  return refusal
end
local verify, reads = require("kinds.stock.lib.verify"), {}

function reads.rules()
  return redis.call("HMGET", stock.totals, "per_buyer", "reservation", "opens", "closes", "feed", "wait_list")
end

-- A hash that Redis keeps as a listpack comes whole, and always in one order. Its cursor is then "0+<orders to skip>".
function reads.orders()
  local most, cursor, skipped = stock.has_details and 100 or 500, string.match(ARG.cursor, "^(%d*)%+?(%d*)$")
  local page = redis.call("HSCAN", stock.orders, cursor, "COUNT", string.format("%d", most))
  local found, ids = page[2], {}
  if cursor == "0" and page[1] == "0" and #found > 4 * most then
    local first = tonumber(skipped) or 0
    page[1] = 2 * (first + most) < #found and string.format("0+%d", first + most) or "0"
    found = { unpack(found, 2 * first + 1, math.min(2 * (first + most), #found)) }
  end
  for at = 1, stock.has_details and #found or 0, 2 do
    ids[#ids + 1] = found[at]
  end
  local details = ids[1] and redis.call("HMGET", stock.details, unpack(ids))
  return { page[1], found, ledger.now, stock.is_closed and 1 or 0, details }
end

-- Near its deadline it gives things as they stand. The counts add up; some lapsed reservations still read as reserved.
local function unless_behind()
  return ledger.orders().catch_up(stock) and ARG.deadline - ledger.now > 250 and require("kinds.stock.lib.again")
end

function reads.counts()
  return unless_behind() or { stock.available, stock.r, stock.s, stock.format == "3" and stock.w, stock.stopped and 1 }
end

-- The cursor is a unit's number, which it keeps in every state. So no unit is missed, or given twice, as states change.
function reads.units()
  local objection = not stock.shelf and require("kinds.stock.lib.not_named") or unless_behind()
  if objection then
    return objection
  end
  ledger.flush()
  local MOST, BAND, found, numbers, last = 200, require("kinds.stock.lib.band"), {}, {}, nil
  for band, state in ipairs({ "free", "reserved", "sold" }) do
    local first, beyond = string.format("(%d", (band - 1) * BAND + ARG.cursor), string.format("(%d", band * BAND)
    local page = (MAYBE_ARG.state or state) == state
        and redis.call(
          "ZRANGEBYSCORE",
          stock.units,
          first,
          beyond,
          "WITHSCORES",
          "LIMIT",
          "0",
          string.format("%d", MOST)
        )
      or {}
    for at = 2, #page, 2 do
      local number = page[at] % BAND
      numbers[#numbers + 1], found[number] = number, { page[at - 1], state }
    end
    last = #page == 2 * MOST and math.min(last or BAND, numbers[#numbers]) or last
  end
  table.sort(numbers)
  local units = {}
  for at, number in ipairs(numbers) do
    units[at] = number <= (last or BAND) and found[number] or nil
  end
  return { string.format("%d", last or 0), units }
end

verify(ledger, stock, ARG.seen)
local reply = reads[action]()
ledger.flush()
return reply
