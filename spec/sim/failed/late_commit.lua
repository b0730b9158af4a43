-- Once broke: state() agrees with how the hold ended
return {
  client = { io_timeout = 1, label = "simulated", lease = 0.5, max_pending = 5 },
  faults = {
    { at = 1.023391, id = 15, lag = 0.000115, name = "delay_reply", process = 1, request = 1, seconds = 0.85 },
  },
  features = { "permits" },
  latency = 0.0001,
  lists_replica = true,
  observes = false,
  processes = 2,
  seconds = 1.335,
  seed = 150,
  steps = {
    { action = "with", at = 0.304246, feature = "permits", id = 20, process = 1 },
    { action = "with", at = 0.304246, feature = "permits", id = 22, process = 1 },
    { action = "acquire", at = 0.221341, feature = "permits", id = 42, process = 1 },
    { action = "with", at = 0.505229, feature = "permits", id = 43, process = 2 },
    { action = "acquire", at = 0.37276, feature = "permits", id = 56, process = 1 },
  },
}
