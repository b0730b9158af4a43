-- Once broke: with gives true only if the hold was valid to the end
return {
  client = { io_timeout = 0.3, lease = 2 },
  faults = {
    { at = 0.176949, id = 25, lag = 0.00018, name = "close_client", process = 2, request = 2, seconds = 0.899 },
  },
  features = { "locks" },
  latency = 0.0001,
  lists_replica = false,
  observes = false,
  processes = 3,
  seconds = 0.628,
  seed = 20259,
  steps = {
    { action = "with", at = 0.131732, feature = "locks", id = 51, process = 2 },
  },
}
