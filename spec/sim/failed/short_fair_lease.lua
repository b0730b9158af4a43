-- Once broke: no waiter sleeps through a release
return {
  client = { io_timeout = 0.3, lease = 0.5, prefix = "app:", takeover = 0.1 },
  faults = {},
  features = { "locks" },
  latency = 0.0001,
  lists_replica = false,
  observes = false,
  processes = 1,
  seconds = 1.505,
  seed = 102575,
  steps = {
    { action = "acquire", at = 0.95515, feature = "locks", id = 16, process = 1 },
    { action = "acquire", at = 0.836239, feature = "locks", id = 21, process = 1 },
    { action = "acquire", at = 0.796743, feature = "locks", id = 27, process = 1 },
  },
}
