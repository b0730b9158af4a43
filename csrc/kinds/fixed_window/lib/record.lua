-- Keeps a request's outcome for its later copies, but not past the window, so that an idle key leaves nothing.
return function(record, outcome, deadline, window_end)
  local ends = string.format("%d", math.min(deadline + 1000, window_end))
  redis.call("SET", record, string.format("%d", outcome), "PXAT", ends)
end
