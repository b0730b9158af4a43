-- Once broke: a call gives only the codes that the manual names
return {
  client = { io_timeout = 1, lease = 1, pass = false, prefix = "app:" },
  faults = {
    { at = 0.451628, id = 2, lag = 0.000101, name = "lose_reply", process = 2, request = 2, seconds = 0.146 },
    { id = 3, lag = 7.8e-05, name = "lose_reply", request = 1, seconds = 0.199, step = 27, wait = 1 },
    { at = 0.129653, id = 20, lag = 0.000141, name = "lose_reply", process = 2, request = 1, seconds = 0.922 },
    { id = 29, lag = 0.000146, name = "lose_reply", request = 5, seconds = 0.734, step = 6, wait = 1 },
    { at = 0.227298, id = 34, lag = 0.000195, name = "lose_reply", process = 2, request = 1, seconds = 0.851 },
    { at = 0.007563, id = 43, lag = 0.000151, name = "lose_reply", process = 2, request = 1, seconds = 0.564 },
    { id = 47, lag = 0.000105, name = "lose_reply", request = 2, seconds = 0.536, step = 7, wait = 1 },
    { id = 58, lag = 9.5e-05, name = "lose_reply", request = 1, seconds = 0.381, step = 7, wait = 1 },
  },
  features = { "locks" },
  latency = 0.0001,
  lists_replica = false,
  observes = false,
  processes = 2,
  seconds = 1.499,
  seed = 508975,
  steps = {
    { action = "acquire", at = 0.00336, feature = "locks", id = 6, process = 2 },
    { action = "acquire", at = 0.00336, feature = "locks", id = 7, process = 2 },
    { action = "update", at = 0.129653, feature = "locks", id = 27, process = 2 },
  },
}
