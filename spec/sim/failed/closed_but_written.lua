-- Once broke: with any other code, an update's function has not run
return {
  client = { confirm = "grants", io_timeout = 0.6, lease = 1, prefix = "app:", replicas = 1 },
  faults = {
    { id = 34, lag = 4.2e-05, name = "close_client", request = 0, seconds = 0.63, step = 22, wait = 2 },
  },
  features = { "locks" },
  latency = 0.0001,
  lists_replica = false,
  observes = false,
  processes = 1,
  seconds = 0.755,
  seed = 13,
  steps = {
    { action = "update", at = 0.511039, feature = "locks", id = 22, process = 1 },
  },
}
