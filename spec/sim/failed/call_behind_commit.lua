-- Once broke: a hold is not lost without a cause
return {
  client = { io_timeout = 3, lease = 2, takeover = 0.1 },
  faults = {},
  features = { "every" },
  latency = 0.002,
  lists_replica = true,
  observes = false,
  processes = 3,
  seconds = 0.932,
  seed = 1,
  steps = {
    { action = "with", at = 0.287498, feature = "every", id = 21, process = 2 },
  },
}
