-- Once broke: a wait without a limit outlasts an outage
return {
  client = { io_timeout = 0.3, label = "simulated", lease = 2, prefix = "app:", takeover = 0.1 },
  faults = {
    { at = 11.023003, id = 3, lag = 0.000109, name = "move", process = 1, request = 0, seconds = 0.62 },
    { at = 10.497345, id = 6, lag = 6.7e-05, name = "overtake_request", process = 1, request = 3, seconds = 4 },
    { at = 9.986627, id = 7, lag = 6.7e-05, name = "overtake_request", process = 1, request = 1, seconds = 4 },
  },
  features = { "permits", "resty", "locks" },
  latency = 0.0001,
  lists_replica = false,
  observes = false,
  processes = 1,
  seconds = 17.159,
  seed = 200883,
  steps = {
    { action = "update", at = 11.022941, feature = "locks", id = 2, process = 1 },
    { action = "available", at = 11.023003, feature = "permits", id = 4, process = 1 },
    { action = "available", at = 11.023003, feature = "permits", id = 13, process = 1 },
    { action = "available", at = 11.023003, feature = "permits", id = 14, process = 1 },
    { action = "update", at = 0.201396, feature = "locks", id = 15, process = 1 },
  },
}
