-- Once broke: an outage has a cause
return {
  client = { io_timeout = 0.3, lease = 1, takeover = 0.25 },
  faults = {
    { at = 0.156143, id = 4, lag = 3.1e-05, name = "cut_task", process = 3, request = 2, seconds = 3.835 },
  },
  features = { "locks" },
  latency = 0.0001,
  lists_replica = false,
  observes = false,
  processes = 3,
  seconds = 0.526,
  seed = 25164,
  steps = {
    { action = "update", at = 0.225448, feature = "locks", id = 27, process = 3 },
    { action = "update", at = 0.156143, feature = "locks", id = 53, process = 3 },
  },
}
