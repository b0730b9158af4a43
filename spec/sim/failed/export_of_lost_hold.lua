-- Once broke: with gives true only if the hold was valid to the end
return {
  client = { confirm = "grants", io_timeout = 0.6, lease = 1, replicas = 1, takeover = 0.1 },
  faults = {},
  features = { "locks" },
  latency = 0.0001,
  lists_replica = false,
  observes = false,
  processes = 3,
  seconds = 2.226,
  seed = 120,
  steps = {
    { action = "with", at = 0.105721, feature = "locks", id = 33, process = 1 },
    { action = "force_release", at = 1.956562, feature = "locks", id = 38, process = 3 },
    { action = "with", at = 0.074947, feature = "locks", id = 43, process = 2 },
    { action = "force_release", at = 1.922524, feature = "locks", id = 60, process = 1 },
  },
}
