local now = require("client.lib.now")

if MAYBE_ARG.permit then
  redis.call("ZREM", KEY.name, MAYBE_ARG.permit)
end
return redis.call("ZCOUNT", KEY.name, string.format("(%d", now), "+inf")
