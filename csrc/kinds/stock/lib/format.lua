-- Writes a stock's formats, which open.lua reads. A stock has the lowest format that can hold what it uses.
local formats = {}

function formats.create(format, available, micros)
  if redis.call("EXISTS", KEY.orders, KEY.orders_2, KEY.units) > 0 then
    return { err = "WRONGTYPE the name has the orders of a stock, but not its counts" }
  end
  -- stylua: ignore
  redis.call(
    "HSET", KEY.name, format == "1" and "available" or "left", available, "reserved", "0", "sold", "0",
    "longest", "0", "furthest", "0", "history", string.format("%d.0.0 0 -", micros),
    unpack(format == "1" and {} or { "redlatch_format", format })
  )
end

-- The stock must be flushed before this, and opened again after it. Redis decides on the right to RENAME at the first
-- of those, so a refusal comes before any change.
function formats.raise(stock, format)
  local keys = { KEY.orders, KEY.buyers, KEY.reservations, KEY.orders_2, KEY.buyers_2, KEY.reservations_2 }
  if stock.format == "1" then
    if redis.call("EXISTS", unpack(keys, 4, 6)) > 0 then
      return { err = "WRONGTYPE the keys that the stock needs for format 2 are taken" }
    end
    for at = 1, 3 do
      if redis.call("EXISTS", keys[at]) == 1 then
        redis.call("RENAME", keys[at], keys[at + 3])
      end
    end
    local available = string.format("%d", stock.available)
    redis.call("HSET", KEY.name, "left", available, unpack(stock.fields or {}))
    redis.call("HDEL", KEY.name, "available")
  end
  if format > stock.format then
    redis.call("HSET", KEY.name, "redlatch_format", format)
  end
end

return formats
