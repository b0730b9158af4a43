-- The limiter under the handle's figures, or else the stored ones; or nil and the refusal. It writes nothing. Times are
-- milliseconds, and ours have a fraction. `takes` and `permits` count all that is stored, lapsed or not.
local free_key, takes_key = require("kinds.rate_limiter.lib.keys")
local stored, other_data = require("kinds.rate_limiter.lib.figures")
local take = require("kinds.rate_limiter.lib.take")
local QUICK_TO_COUNT = 200

if other_data then
  return nil, other_data
elseif stored.type and stored.type ~= "0" then
  return nil, { ok = "config Java set this rate limiter to RateType.PER_CLIENT, and only OVERALL can be shared" }
end
local rate, interval = tonumber(MAYBE_ARG.rate) or stored.rate, tonumber(MAYBE_ARG.per) or stored.interval
if not rate then
  return nil, { ok = "config the rate limiter has no stored figures: give its handle a rate" }
elseif not stored.rate and MAYBE_KEY.twin and redis.pcall("HEXISTS", MAYBE_KEY.twin, "interval") == 1 then
  local why = "config a rate limiter whose name differs only by the outer braces exists, "
  return nil, { ok = why .. "and Redisson's layout would give both one window: choose another name" }
end

-- A count beside no takes means nothing: Java's availablePermits() stores one that outlives the limiter.
local free, takes = redis.call("GET", free_key), redis.call("ZCARD", takes_key)
if free and not string.find(free, "^%-?%d+$") then
  return nil, { err = "WRONGTYPE the key is not a rate limiter's count, and holds other data: " .. free_key }
end

local now_us = require("client.lib.now_us")
local window = {
  stored = stored,
  take = take,
  free_key = free_key,
  takes_key = takes_key,
  rate = rate,
  interval = interval,
  takes = takes,
  permits = takes == 0 and 0 or free and stored.rate and stored.rate - free,
  now = now_us / 1000,
  start = (now_us - interval * 1000) / 1000,
}

function window.sum(first, last)
  return take.sum(redis.call("ZRANGE", takes_key, string.format("%d", first), string.format("%d", last)))
end

function window.time_at(rank)
  rank = string.format("%d", rank)
  return tonumber(redis.call("ZRANGE", takes_key, rank, rank, "WITHSCORES")[2])
end

function window.takes_until(time)
  return window.takes > 0 and redis.call("ZCOUNT", takes_key, "-inf", string.format("%.3f", time)) or 0
end

-- The permits of all but the `lapsed` oldest takes.
function window.used(lapsed)
  if window.permits == window.takes or lapsed == 0 then
    return window.permits - lapsed
  elseif lapsed < window.takes / 2 then
    return math.max(window.permits - window.sum(0, lapsed - 1), window.takes - lapsed)
  end
  return window.sum(lapsed, -1)
end

-- Java's release() and updateRate() leave a count that is not the rate less the takes. So we store a seal with ours,
-- which those break.
function window.seal(its_rate)
  if window.permits == window.takes then
    return string.format("%d", its_rate)
  end
  return string.format("%d %d %d %.3f", its_rate, window.permits, window.takes, window.time_at(0))
end

if takes > 0 and not (window.permits and window.seal(stored.rate) == stored.seal) then
  if not take.is_one(redis.call("ZRANGE", takes_key, "0", "0")[1]) then
    return nil, { err = "WRONGTYPE the key is not a rate limiter's takes, and holds other data: " .. takes_key }
  end
  -- Java's takes break it too, so a large window is counted anew only after an eviction, or under a new rate.
  local sealed_rate = tonumber(string.match(stored.seal or "", "^%d+")) or window.permits == takes and stored.rate
  local believed = window.permits and takes > QUICK_TO_COUNT and sealed_rate == stored.rate
  window.permits = believed and math.max(window.permits, takes) or window.sum(0, -1)
end
return window
