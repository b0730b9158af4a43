-- Once broke: a period has one run
return {
  client = { io_timeout = 1, lease = 1, prefix = "app:" },
  faults = {
    { id = 15, lag = 3.7e-05, name = "stall", request = 0, seconds = 0.748, step = 51, wait = 1 },
  },
  features = { "rate_limiter", "every" },
  latency = 0.0001,
  lists_replica = false,
  observes = false,
  processes = 2,
  seconds = 10.587,
  seed = 219622,
  steps = {
    { action = "update", at = 6.23562, feature = "every", id = 25, process = 2 },
    { action = "update", at = 4.826874, feature = "every", id = 36, process = 1 },
    { action = "update", at = 9.96756, feature = "every", id = 38, process = 2 },
    { action = "take", at = 9.172147, feature = "rate_limiter", id = 51, process = 2 },
  },
}
