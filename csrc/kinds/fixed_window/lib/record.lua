-- Keeps a request's outcome for its later copies, but not past `latest`.
return function(record, outcome, deadline, latest)
  local ends = string.format("%d", math.min(deadline + 1000, latest))
  redis.call("SET", record, string.format("%d", outcome), "PXAT", ends)
end
