-- Once broke: no error is raised
return {
  client = { io_timeout = 0.6, lease = 1, takeover = 0.1 },
  faults = {
    { at = 1.245376, id = 28, lag = 0.002057, name = "lose_request", process = 1, request = 1, seconds = 0.573 },
  },
  features = { "client" },
  latency = 0.002,
  lists_replica = false,
  observes = false,
  processes = 1,
  seconds = 1.321,
  seed = 8,
  steps = {
    { action = "check", at = 1.230528, feature = "client", id = 45, process = 1 },
  },
}
