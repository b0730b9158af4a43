-- Keeps a request's outcome for its other copies. The deletion comes first, or it would be refused at maxmemory.
return function(key, outcome, deadline)
  redis.call("DEL", key)
  redis.call("SET", key, outcome, "PXAT", string.format("%d", deadline + 1000))
end
