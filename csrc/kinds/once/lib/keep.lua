-- Keeps the value and releases. KEY.kept has the value and the id of the run that stored it. `run` is the value of that
-- run's field in the lock, which is 0 once it has been forgotten.
return function(run, value)
  if run ~= "0" then
    redis.call("HSET", KEY.kept, "value", value, "run", ARG.id)
    redis.call("PEXPIRE", KEY.kept, ARG.keep)
  end
  return require("kinds.lock.withdraw")
end
