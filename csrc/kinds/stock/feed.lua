-- Reads or trims the feed. A cursor is the id of a stream entry.
local ledger, cursor = require("kinds.stock.lib.ledger"), MAYBE_ARG.cursor
local stock, refusal = require("kinds.stock.lib.open")(ledger, require("kinds.stock.lib.keys"))
if not stock then
  return refusal
end
local totals, feed = stock.totals, stock.feed
local trimmed = redis.call("HGET", totals, "trimmed")
local NO_FEED = { ok = "config the stock has no feed: set the rule feed = true" }
local TRIM_STEP, READ_STEP, MOST_EVENTS, MOST_BYTES = 2000, 25, 250, 128 * 1024

local function parts(id)
  local time, serial = string.match(id, "^(%d+)%-?(%d*)$")
  return tonumber(time), tonumber(serial) or 0
end

local function precedes(id, other)
  local time, serial = parts(id)
  local other_time, other_serial = parts(other)
  return time < other_time or time == other_time and serial < other_serial
end

-- The mark is the last event that was dropped, so a cursor beyond the end bars no later event.
local function trim()
  local last = redis.call("XREVRANGE", feed, cursor, "-", "COUNT", "1")[1]
  if not last or trimmed and precedes(last[1], trimmed) then
    return 1
  end
  local time, serial = parts(last[1])
  local first_kept = string.format("%d-%d", time, serial + 1)
  local dropped = redis.call("XTRIM", feed, "MINID", "~", first_kept, "LIMIT", string.format("%d", TRIM_STEP))
  redis.call("HSET", totals, "trimmed", last[1])
  if dropped >= TRIM_STEP / 2 then
    return require("kinds.stock.lib.again")
  end
  -- Before 6.2.7, an exact MINID also drops later events that lie 25 days apart. There a short feed is cut to its
  -- length, and a long one keeps the rest of its first block, unread, until the next trim.
  if redis.REDIS_VERSION then
    redis.call("XTRIM", feed, "MINID", first_kept)
  else
    local kept = #redis.call("XRANGE", feed, first_kept, "+", "COUNT", "50")
    if kept < 50 then
      redis.call("XTRIM", feed, "MAXLEN", string.format("%d", kept))
    end
  end
  return 1
end

local function read(after, count)
  local events, bytes = {}, 0
  repeat
    local wanted = math.min(count - #events, READ_STEP)
    local entries = redis.call("XRANGE", feed, "(" .. after, "+", "COUNT", string.format("%d", wanted))
    for _, entry in ipairs(entries) do
      events[#events + 1], after, bytes = entry, entry[1], bytes + #(entry[2][14] or "") + #(entry[2][16] or "")
    end
  until #entries < wanted or #events == count or bytes >= MOST_BYTES
  return events
end

-- An event that is not there has been trimmed, or was in an earlier stock of this name, or has been lost by Redis.
local function is_gone()
  if trimmed and not precedes(trimmed, cursor) then
    return precedes(cursor, trimmed)
  end
  return precedes("0", cursor) and not redis.call("XRANGE", feed, cursor, cursor)[1]
end

if stock.format == "1" then
  return NO_FEED
elseif ARG.action == "trim" then
  return require("client.lib.late")(ledger.now, ARG.deadline) or trim()
elseif cursor and is_gone() then
  local how = trimmed and "it has been trimmed up to " .. trimmed or "the stock has been made anew, or has lost events"
  return { ok = "trimmed the feed no longer has the event of this cursor: " .. how }
end

ledger.orders().catch_up(stock)
ledger.flush()
local events = read(cursor or trimmed or "0", math.min(ARG.amount, MOST_EVENTS))
if #events == 0 and not stock.logs then
  return NO_FEED
elseif #events == 0 and MAYBE_ARG.waits and not stock.awaited then
  -- The next change publishes. While nobody waits, none does. The deletion lets this through at maxmemory.
  redis.call("HDEL", totals, "awaited")
  redis.call("HSET", totals, "awaited", "1")
end
return events
