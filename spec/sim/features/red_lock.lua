-- A red lock on three servers.
local holds = require "spec.sim.holds"

local feature = { weight = 0.6, actions = {} }

function feature.setup(task)
  return { habits = holds.habits(task.random), book = holds.book(task.run) }
end

local function red_lock(task)
  local members = {}
  for number = 1, 3 do
    members[number] = task.clients[number]:lock "red"
  end
  return task.redlatch.red_lock(members)
end

function feature.actions.acquire(task, state)
  local lock, terms = red_lock(task), holds.terms(task, state.habits)
  local claim = holds.claim(task, { state.book }, "write", terms)
  -- An owner is the same on most of the servers, though its client of one has been replaced.
  claim.unguarded, claim.who = true, terms.owner and task.process.name .. terms.owner or claim.who
  local hold, _, code = lock:acquire(terms)
  if not hold then
    return claim:refused(code)
  end
  claim:granted(hold)
  holds.use(task, claim, state.habits)
  holds.finish(task, claim)
end

function feature.actions.look(task)
  local lock = red_lock(task)
  task.run:expect((select(3, lock:is_locked())))
  task.run:expect((select(3, lock:inspect())))
end

feature.weights = { acquire = 6 }

function feature.finish(task)
  holds.check_served(task, function(wait)
    return red_lock(task):acquire(wait)
  end)
end

return feature
