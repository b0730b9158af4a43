local at_most_once = require("client.lib.at_most_once")

return at_most_once(function()
  local stored, other_data = require("kinds.rate_limiter.lib.figures")
  if other_data or not stored.rate then
    return other_data or 0
  end
  redis.call("UNLINK", KEY.name, require("kinds.rate_limiter.lib.keys"))
  return 1
end, true)
