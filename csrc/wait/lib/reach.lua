-- The command that reaches this waiter's client here, and its channel; false if nobody listens; nil if publishing is
-- refused. The probe is an empty message, and never a grant: that would also reach a waiter on another node, who is not
-- counted.
return function(id)
  local channel = KEY.queue .. ":" .. string.sub(id, 1, 36)
  if MAYBE_ARG.sharded and (tonumber(redis.pcall("SPUBLISH", channel, "")) or 0) > 0 then
    return "SPUBLISH", channel
  end
  local heard = tonumber(redis.pcall("PUBLISH", channel, ""))
  -- Whoever listens by a pattern has heard it too.
  return heard and heard > 0 and redis.pcall("PUBSUB", "NUMSUB", channel)[2] ~= 0 and "PUBLISH", channel
end
