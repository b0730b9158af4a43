-- Once broke: only a ticket that is used or has lapsed gives lost
return {
  client = { io_timeout = 0.6, lease = 5, prefix = "app:" },
  faults = {
    { id = 48, lag = 0.003592, name = "stall", request = 0, seconds = 0.858, step = 12, wait = 1 },
    { id = 55, lag = 0.001203, name = "stall", request = 1, seconds = 0.929, step = 59, wait = 1 },
  },
  features = { "locks" },
  latency = 0.002,
  lists_replica = false,
  observes = false,
  processes = 3,
  seconds = 7.756,
  seed = 131,
  steps = {
    { action = "update", at = 6.206533, feature = "locks", id = 12, process = 2 },
    { action = "acquire", at = 0.747505, feature = "locks", id = 17, process = 1 },
    { action = "update", at = 6.746981, feature = "locks", id = 59, process = 2 },
  },
}
