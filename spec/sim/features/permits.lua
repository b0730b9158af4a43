-- The expirable semaphore.
local holds = require "spec.sim.holds"

local feature = { weight = 1.5, actions = {} }
feature.weights = { acquire = 3, with = 2, resize = 0.3, release_by_id = 0.4, extend_by_id = 0.4, inspect = 0.3 }
local actions = feature.actions

local function permits_of(task)
  return task.client:expirable_semaphore "permits"
end

function feature.setup(task)
  local capacity = task.random.integer(1, 4)
  task.world:check(permits_of(task):init(capacity) == true, "init sets a capacity up")
  task.world:check(permits_of(task):init(9) == false, "init changes no capacity")
  return { habits = holds.habits(task.random), book = holds.book(task.run, { capacity = capacity }) }
end

local function prepare(task, state)
  local terms, count = holds.terms(task, state.habits), task.random.integer(1, math.min(state.book.capacity, 2))
  terms.wait, terms.owner = terms.wait or 5, nil
  terms.lease = terms.renew == false and 1 or terms.lease
  return holds.claim(task, { state.book }, count, terms), permits_of(task)
end

local function use(task, state, claim)
  claim.ids = claim.hold:ids()
  task.world:check(#claim.ids == claim.mode, "a hold lists its permits")
  holds.use(task, claim, state.habits)
end

function actions.acquire(task, state)
  local claim, permits = prepare(task, state)
  local terms, hold, _, code = claim.terms
  if terms.wait == 0 then
    terms.wait = nil
    hold, _, code = permits:try(claim.mode, terms)
    terms.wait = 0
  else
    hold, _, code = permits:acquire(claim.mode, terms)
  end
  if not hold then
    return claim:refused(code, state.shrunk)
  end
  claim:granted(hold)
  use(task, state, claim)
  if task.random.chance(0.95) then
    holds.finish(task, claim)
  end
end

function actions.with(task, state)
  local claim, permits = prepare(task, state)
  local code = holds.with(task, claim, function(body)
    return permits:with(claim.mode, claim.terms, body)
  end, function()
    use(task, state, claim)
  end)
  return code and claim:refused(code, state.shrunk)
end

function actions.release_by_id(task, state)
  local claim = task.random.pick { false, table.unpack(state.book.claims, math.max(#state.book.claims - 3, 1)) }
  if claim and claim.ids then
    local was_released = claim.released_by_id
    claim.excused, claim.by_id = true, true
    local ok, _, code = permits_of(task):release(claim.ids)
    task.run:expect(code, "not_owner")
    task.world:check(not (ok and (was_released or claim.released_by_id)), "a permit is released once")
    claim.released_by_id = claim.released_by_id or ok
  end
end

-- Permits that were extended outlast their hold, so nothing more is known of when they end.
function actions.extend_by_id(task, state)
  local claim = task.random.pick { false, table.unpack(state.book.claims, math.max(#state.book.claims - 3, 1)) }
  if claim and claim.ids then
    local was_released = claim.released_by_id
    state.shrunk, claim.extended = true, true
    local ok, _, code = permits_of(task):extend(claim.ids, task.random.span(0.05, 2))
    task.run:expect(code, "not_owner")
    task.world:check(not (ok and was_released), "a permit that was released is not extended")
  end
end

function actions.inspect(task, state)
  local report, _, code = permits_of(task):inspect()
  task.run:expect(code)
  task.world:check(not report or #report.holders <= state.book.capacity, "inspect shows only permits that are out")
end

-- Never above the first capacity, which so stays the bound.
function actions.resize(task, state)
  state.shrunk = true
  task.run:expect((select(3, permits_of(task):resize(task.random.integer(0, state.book.capacity)))))
end

function actions.available(task, state)
  local permits = permits_of(task)
  local free, capacity = permits:available(), permits:capacity()
  local fits = (free or 0) <= state.book.capacity and (state.shrunk or (free or 0) >= 0)
  task.world:check(fits, "no permit is made", "%s are free", free)
  task.world:check(state.shrunk or not capacity or capacity == state.book.capacity, "the capacity stays")
end

function feature.finish(task, state)
  local permits, capacity = permits_of(task), state.book.capacity
  task.world:check(permits:resize(capacity), "a calm call succeeds")
  holds.check_served(task, function(wait)
    return permits:acquire(capacity, { wait = wait })
  end, 4)
  -- Each waiter that has vanished with its machine may be handed them first, for 2 s.
  local all_back = task.world:poll(function()
    return permits:available() == capacity
  end, task.run.abrupt and 2.1 * #state.book.claims or 0, 0.5)
  task.world:check(all_back, "every permit comes back")
  task.world:check(permits:delete() == true, "delete finds what is there")
end

return feature
