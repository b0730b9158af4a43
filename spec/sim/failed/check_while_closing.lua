-- Once broke: no error is raised
return {
  client = { io_timeout = 0.6, lease = 30 },
  faults = {
    { at = 4.22113, id = 2, lag = 0.002829, name = "close_client", process = 3, request = 3, seconds = 0.081 },
  },
  features = { "client" },
  latency = 0.002,
  lists_replica = true,
  observes = false,
  processes = 3,
  seconds = 16.274,
  seed = 512522,
  steps = {
    { action = "script", at = 0.002946, feature = "client", id = 3, process = 1 },
    { action = "look", at = 0.00399, feature = "client", id = 4, process = 2 },
    { action = "check", at = 4.22113, feature = "client", id = 50, process = 3 },
    { action = "check", at = 4.22113, feature = "client", id = 51, process = 3 },
    { action = "check", at = 4.22113, feature = "client", id = 52, process = 3 },
  },
}
