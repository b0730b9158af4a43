-- Once broke: a grant that never reaches its caller leaves the period free
return {
  client = { fail_fast = true, io_timeout = 0.6, lease = 1, prefix = "app:" },
  faults = {
    { id = 23, lag = 0.0008, name = "stall", request = 0, seconds = 0.624, step = 53, wait = 1 },
  },
  features = { "semaphore", "every" },
  latency = 0.0005,
  lists_replica = false,
  observes = false,
  processes = 3,
  seconds = 4.903,
  seed = 100826,
  steps = {
    { action = "update", at = 2.730996, feature = "every", id = 23, process = 3 },
    { action = "update", at = 2.730996, feature = "every", id = 24, process = 3 },
    { action = "update", at = 4.889679, feature = "every", id = 47, process = 2 },
    { action = "release", at = 4.893039, feature = "semaphore", id = 53, process = 2 },
  },
}
