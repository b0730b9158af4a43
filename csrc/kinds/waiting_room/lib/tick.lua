-- Moves the room's clock on, by which visitors are due and late. It follows Redis's, but in a silence it stops soon
-- after the first visitor is due, since an outage looks just like that. Returns its step, and whether it stopped.
return function(room, state, passed)
  local silence = math.min(1500, math.ceil(room.grace / 2))
  local first_due = passed > silence and redis.call("ZRANGE", KEY.due, "0", "0", "WITHSCORES")[2]
  local step = first_due and math.min(passed, math.max(first_due - state.clock, 0) + silence) or passed
  state.clock = state.clock + step
  return step, step < passed
end
