-- Once broke: an update keeps the key's TTL
return {
  client = { io_timeout = 0.3, label = "simulated", lease = 30, takeover = 0.1 },
  faults = {},
  features = { "locks" },
  latency = 0.0005,
  lists_replica = false,
  observes = false,
  processes = 3,
  seconds = 9.477,
  seed = 17,
  steps = {
    { action = "update", at = 0.972274, feature = "locks", id = 38, process = 1 },
    { action = "update", at = 2.112666, feature = "locks", id = 42, process = 1 },
    { action = "update", at = 1.534477, feature = "locks", id = 49, process = 1 },
  },
}
