-- Once broke: a grant that never reaches its caller leaves the period free
return {
  client = { io_timeout = 1, label = "simulated", lease = 30 },
  faults = {},
  features = { "every" },
  latency = 0.0001,
  lists_replica = false,
  observes = false,
  processes = 2,
  seconds = 2.801,
  seed = 2,
  steps = {
    { action = "update", at = 0.308068, feature = "every", id = 9, process = 1 },
    { action = "update", at = 0.412769, feature = "every", id = 10, process = 2 },
    { action = "with", at = 0.74411, blocks = true, feature = "every", id = 41, process = 2 },
  },
}
