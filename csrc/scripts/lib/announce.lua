-- Publishes on Redisson's channel. A refusal only slows the waiters down, so it must not undo the change.
return function(message, channel)
  redis.pcall("PUBLISH", channel or ARGV[3], message)
  if ARGV[4] == "1" then
    redis.pcall("SPUBLISH", channel or ARGV[3], message)
  end
end
