-- Once broke: a wait without a limit outlasts an outage
return {
  client = { io_timeout = 0.3, lease = 5 },
  faults = {
    { at = 0.234645, id = 10, lag = 0.000119, name = "lose_reply", process = 2, request = 2, seconds = 0.199 },
  },
  features = { "locks" },
  latency = 0.0001,
  lists_replica = false,
  observes = false,
  processes = 2,
  seconds = 1.741,
  seed = 16,
  steps = {
    { action = "look", at = 0.00033, feature = "locks", id = 2, process = 2 },
    { action = "update", at = 0.234292, feature = "locks", id = 21, process = 2 },
    { action = "update", at = 0.234645, feature = "locks", id = 22, process = 2 },
  },
}
