-- Changes the stock as a whole. Returns a number and the stock's mark, or a refusal.
local action, units, keys = ARG.action, MAYBE_ARG.units, { require("kinds.stock.lib.keys") }
local ledger, open = require("kinds.stock.lib.ledger"), require("kinds.stock.lib.open")
local formats, AGAIN = require("kinds.stock.lib.format"), require("kinds.stock.lib.again")
local stock, refusal = open(ledger, unpack(keys))
local changes = {}

-- Each has its new value, "-" to remove it, or false to leave it.
local rules = {
  { "per_buyer", MAYBE_ARG.rule_per_buyer },
  { "reservation", MAYBE_ARG.rule_reservation },
  { "opens", MAYBE_ARG.rule_opens },
  { "closes", MAYBE_ARG.rule_closes },
  { "feed", MAYBE_ARG.rule_feed },
  { "wait_list", MAYBE_ARG.rule_wait_list },
}

local function format_needed(least)
  for _, rule in ipairs(rules) do
    least = tonumber(rule[2]) and (rule[1] == "wait_list" and "3" or "2") or least
  end
  return units and "3" or least
end

local function write_rules()
  local write = require("kinds.rules.lib.write")
  write(rules)
  -- The feed's ids begin above those of an earlier stock of this name, even one deleted in this millisecond.
  if MAYBE_ARG.rule_feed == "1" and redis.call("EXISTS", KEY.feed) == 0 then
    local id = string.format("%d-%d", ledger.now, ledger.micros % 1000 * 1000)
    redis.pcall("XADD", KEY.feed, "MAXLEN", "0", id, "order", "")
  end
  stock = open(ledger, unpack(keys))
  ledger.touch(stock)
end

local function wrong_form()
  if units and not stock.shelf then
    return require("kinds.stock.lib.not_named")
  end
  return stock.shelf and not units and { ok = "config the stock has named units, so give a list of names" }
end

-- Returns how many were new.
local function add_units()
  local place, words, size = redis.call("HGET", KEY.name, "units") or 0, { "ZADD", KEY.units, "NX" }, 3
  for name in string.gmatch(units, "[^,]+") do
    place, size = place + 1, size + 2
    words[size - 1], words[size] = string.format("%d", place), name
  end
  redis.call("HSET", KEY.name, "units", words[size - 1])
  ledger.spare = ledger.spare - size / 50
  return redis.call(unpack(words))
end

function changes.init()
  if stock then
    return wrong_form() or 0
  end
  local objection = formats.create(format_needed("1"), ARG.amount, ledger.micros)
  if objection then
    return objection
  elseif units then
    add_units()
  end
  write_rules()
  return 1
end

function changes.configure()
  local stored = redis.call("HMGET", KEY.name, "opens", "closes")
  local opens, closes = tonumber(MAYBE_ARG.rule_opens or stored[1]), tonumber(MAYBE_ARG.rule_closes or stored[2])
  if (MAYBE_ARG.rule_opens or MAYBE_ARG.rule_closes) and closes and (opens or 0) > 0 and closes <= opens then
    return { ok = "config closes must be later than opens, and one of them is stored: give both" }
  elseif stock.w > 0 and stock.is_closed and ledger.orders().catch_up(stock) then
    return AGAIN
  end
  ledger.flush()
  local objection = formats.raise(stock, format_needed("2"))
  if not objection then
    write_rules()
  end
  return objection or 1
end

-- Waiting orders come before whoever takes items out, as they come before a newcomer.
local function take_out(lack)
  local more = ledger.orders().catch_up(stock)
  local shortage = lack()
  if more and (shortage or stock.w > 0) then
    return AGAIN
  end
  return shortage
end

local function restock(count)
  stock.available, stock.is_current = stock.available + count, stock.is_current and stock.w == 0
  ledger.touch(stock)
  ledger.orders().catch_up(stock)
  return stock.available
end

function changes.add()
  local count = tonumber(ARG.amount)
  local objection = wrong_form()
    or count < 0 and take_out(function()
      return stock.available + count < 0 and { ok = "sold_out" }
    end)
  if objection then
    return objection
  end
  ledger.touch(stock)
  return count > 0 and ledger.full or restock(units and add_units() or count)
end

function changes.remove()
  local objection = wrong_form() or take_out(function()
    return stock.shelf.check(units)
  end)
  if objection then
    return objection
  end
  ledger.touch(stock)
  for name in string.gmatch(units, "[^,]+") do
    ledger.queue("removals", "ZREM", KEY.units, name)
  end
  return restock(-ARG.amount)
end

-- The stock counts as made anew, later than any that a client has shown.
function changes.reopen()
  ledger.touch(stock)
  local born = math.max(ledger.micros, string.match(stock.mark, "^%d+") + 1, (stock.stopped or 0) + 1)
  stock.mark, stock.stopped = string.format("%d.0.0", born), nil
  ledger.queue("removals", "HDEL", KEY.name, "epochs")
  ledger.flush()
  stock = open(ledger, unpack(keys))
  return 1
end

function changes.delete()
  if not stock then
    return 0
  end
  stock = nil
  redis.call("UNLINK", unpack(keys))
  return 1
end

if stock and action ~= "delete" then
  local verify = require("kinds.stock.lib.verify")
  verify(ledger, stock, ARG.seen)
end
local at_most_once = require("client.lib.at_most_once")
local outcome = at_most_once(function()
  local is_free = refusal and string.find(refusal.ok or "", "^no_stock")
  return (stock or is_free and (action == "init" or action == "delete")) and changes[action]() or refusal
end, action == "delete")
if stock and stock.w > 0 then
  ledger.orders().catch_up(stock)
end
ledger.flush()
return type(outcome) == "number"
    and {
      outcome,
      stock and (outcome > 0 or action ~= "init") and (stock.mark or string.match(stock.history, "^[^ ]*")),
    }
  or outcome
