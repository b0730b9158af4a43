-- The fields of the limiter's hash, which are all nil if there is no limiter. Or nil and the error for other data.
local stored =
  redis.call("HMGET", KEY.name, "rate", "interval", "type", "keepAliveTime", "redlatch_count", "redlatch_windows")
local rate, interval = tonumber(stored[1]), tonumber(stored[2])
if not (rate and interval and stored[3]) and redis.call("EXISTS", KEY.name) == 1 then
  return nil, { err = "WRONGTYPE the key is not a rate limiter, and holds other data: " .. KEY.name }
end
return {
  rate = rate,
  interval = interval,
  type = stored[3],
  keep = tonumber(stored[4]),
  seal = stored[5],
  windows = stored[6] or "",
}
