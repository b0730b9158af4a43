-- The plain, fenced, fair and read-write locks, with update, export and resume, force_release, and groups of them.
local holds = require "spec.sim.holds"
local updates = require "spec.sim.updates"

local feature = { weight = 5, actions = {}, bears = { restart_empty = true, clock_back = true } }
local actions = feature.actions

local RECHECK = 2.1

feature.weights = { acquire = 3, with = 2, update = 2, force_release = 0.15, look = 0.3, multi_lock = 0.3 }

function feature.setup(task)
  local random, run = task.random, task.run
  local state = { habits = holds.habits(random), locks = {}, exports = random.pick { 0, 0, 0.2, 0.7 } }
  for i = 1, random.pick { 1, 1, 1, 2, 3 } do
    local lock = { name = "lock" .. i, kind = random.pick { "lock", "lock", "lock", "fair_lock", "rwlock", "rwlock" } }
    lock.options = {
      fenced = lock.kind == "lock" and random.maybe(0.4, random.pick { true, true, "clock" }) or nil,
      poll = lock.kind == "lock" and random.maybe(0.1, true) or nil,
      reentrant = random.maybe(lock.kind == "rwlock" and 0 or 0.1, false),
    }
    lock.book = holds.book(run, { key = run.prefix .. lock.name, fenced = lock.options.fenced })
    lock.cell = updates.cell(lock.book, "value" .. i .. ";", random.chance(0.3))
    lock.taken_until, state.locks[i] = 0, lock
  end
  return state
end

function feature.upset(state, how)
  for _, lock in ipairs(how == "restart_empty" and state.locks or {}) do
    lock.book:upset()
    lock.cell.fleeting = true
  end
  -- A counter that was lost starts again from the clock.
  for _, lock in ipairs(state.locks) do
    lock.book.fenced = lock.book.fenced and not (state.was_upset and state.was_upset ~= how)
  end
  state.was_upset = how
end

local function handle_of(task, lock, mode)
  local handle = task.client[lock.kind](task.client, lock.name, lock.options)
  if lock.kind == "rwlock" then
    handle = mode == "read" and handle:reader() or handle:writer()
    handle.label = ("%s(%q)"):format(mode == "read" and "reader" or "writer", lock.name)
  end
  return handle
end

local function prepare(task, state, mode)
  local lock = task.lock or task.random.pick(state.locks)
  mode = mode or lock.kind == "rwlock" and task.random.chance(0.5) and "read" or "write"
  local handle, terms = handle_of(task, lock, mode), holds.terms(task, state.habits)
  if task.random.chance(state.habits.lapsing) then
    terms.lease, terms.renew, terms.takeover = 0.5, false, nil
  end
  local claim = holds.claim(task, { lock.book }, mode, terms)
  claim.lock, claim.handle, claim.polls = lock, handle, lock.options.poll
  return claim, handle, lock
end

-- Nobody announces that a lease has run out, so a waiter goes by what it last heard. A fair lock tells of a short one.
local function may_have_lapsed_unheard(other, waiter)
  local is_new = other.granted_at and other.granted_at >= waiter.asked_at and waiter.lock.kind ~= "fair_lock"
  local shortened = other.exported or other.terms.renew == false and (is_new or other.extended)
  local latest_lapse = other.free_at + (other.exported or 0)
  return shortened and other.free_at >= waiter.asked_at and latest_lapse >= waiter.world:now() - RECHECK
end

local function refused(claim, code)
  local taken = claim.lock.taken_until >= claim.asked_at
  for _, other in ipairs(claim.lock.book.claims) do
    taken = taken or may_have_lapsed_unheard(other, claim)
  end
  claim:refused(code, taken)
end

-- Whether it waits in the ordinary way, in a process that is attending to it.
local function waits_plainly(claim)
  local task = claim.task
  local attended = not task.ended and task.process:frozen() == claim.frozen and not task.run:closed(task)
  return claim.plain and not claim.hold and claim.free_at == math.huge and attended
end

-- While all is calm, a waiter is served as soon as the lock is free, and on a fair lock in its turn.
local function check_turn(claim)
  local world, lock, had_cause = claim.world, claim.lock, false
  local now, margin = world:now(), 0.1 + 30 * world.latency
  if not claim.run:calm() or not waits_plainly(claim) or lock.kind == "rwlock" then
    return
  end
  local reenters, overtaken = false, nil
  for _, other in ipairs(lock.book.claims) do
    local is_open = other ~= claim and other.free_at >= now - margin
    had_cause = had_cause or is_open and not waits_plainly(other) or may_have_lapsed_unheard(other, claim)
    reenters = reenters or is_open and other.who == claim.who
    local still_waits = waits_plainly(other) and now < other.asked_at + (other.terms.wait or math.huge) - margin
    overtaken = still_waits and not other.terms.owner and other.asked_at < claim.asked_at - margin and other
      or overtaken
  end
  local prompt = had_cause or now - math.max(claim.asked_at, lock.taken_until) < margin or lock.book.overridden
  world:check(prompt, "no waiter sleeps through a release", "%s", claim.name)
  local in_turn = lock.kind ~= "fair_lock" or reenters or not overtaken
  world:check(in_turn, "a fair lock is granted in the order of arrival", "%s", overtaken and overtaken.name)
end

-- Something more on the same lock and for the same owner: inside this hold, or in another coroutine meanwhile.
local function more(state)
  return function(task, claim)
    local action = actions[task.random.pick { "acquire", "acquire", "with", "update" }]
    local function as_owner(its_task)
      local nested, lock, owner = its_task.nested, its_task.lock, its_task.owner
      its_task.nested, its_task.lock, its_task.owner = (task.nested or 0) + 1, claim.lock, claim.terms.owner
      action(its_task, state)
      its_task.nested, its_task.lock, its_task.owner = nested, lock, owner
    end
    if (task.nested or 0) >= 2 then
      return
    elseif claim.terms.owner and task.random.chance(0.7) then
      task.run:fork(task, as_owner)
      task.world:sleep(task.random.fraction() * task.world.latency)
    else
      as_owner(task)
    end
  end
end

local use

local function resume(task, state, ticket)
  local world, lock = task.world, ticket.lock
  local handle, terms = handle_of(task, lock, "write"), holds.terms(task, state.habits)
  terms.wait = nil
  local claim = holds.claim(task, { lock.book }, "write", terms)
  claim.lock, claim.handle, claim.resumes, claim.excused = lock, handle, ticket.claim, ticket.claim.excused
  ticket.tries = ticket.tries + 1
  local hold, _, code = handle:resume(ticket.text, terms)
  task.run:expect(code, "lost")
  if hold then
    world:check(not ticket.used or claim.excused, "a ticket has one resume")
    ticket.used = true
    claim:granted(hold)
    world:check(claim.token == ticket.claim.token, "a resumed hold keeps its token")
    use(task, state, claim)
    return holds.finish(task, claim)
  end
  -- A grant that outlasts its lease, or its window, on the way is gone.
  local took = world:now() - claim.asked_at
  local too_slow = took > claim.lease * 0.7 or not task.run:calm() and took > 0.07 or took > (terms.max_hold or took)
  local explained = ticket.tries > 1 or world:now() > ticket.lapses or claim.excused or too_slow
  world:check(code ~= "lost" or explained, "only a ticket that is used or has lapsed gives lost")
  claim:ended()
end

local function export(task, state, claim)
  local random, world, lock = task.random, task.world, claim.lock
  local seconds = random.pick { 0.2, 2, 5 }
  local ticket = { lock = lock, claim = claim, tries = 0, lapses = world:now() + seconds - 0.002 }
  lock.taken_until = math.max(lock.taken_until, world:now() + seconds + task.run.plan.client.io_timeout)
  claim.exported = seconds
  local code = claim:end_by(function()
    local text, _, code = claim.hold:export(seconds)
    ticket.text = text
    return code
  end)
  task.run:expect(code, "config", "lost", "not_owner")
  world:check(not ticket.text or claim.mode == "write", "only an exclusive hold is exported")
  for _ = 1, ticket.text and random.pick { 0, 1, 1, 1, 2 } or 0 do
    task.run:fork(task, function(worker)
      world:sleep(worker.random.pick { 0, 0, worker.random.span(0.001, 0.5) })
      resume(worker, state, ticket)
    end, random.integer(1, task.run.plan.processes))
  end
end

function use(task, state, claim)
  holds.use(task, claim, state.habits, more(state))
  -- Its owner asks again just as it ends.
  if claim.terms.owner and task.random.chance(0.3) then
    more(state)(task, claim)
  end
  if task.random.chance(state.exports) and not task.run.settled then
    export(task, state, claim)
  end
end

function actions.acquire(task, state)
  local claim, handle = prepare(task, state)
  local random, terms = task.random, claim.terms
  local hold, _, code
  claim.plain = true
  if terms.wait == 0 then
    hold, _, code = handle:try { owner = terms.owner, lease = terms.lease, renew = terms.renew }
    terms.max_hold = nil
  else
    hold, _, code = handle:acquire(terms)
  end
  if not hold then
    return refused(claim, code)
  end
  check_turn(claim)
  claim:granted(hold)
  use(task, state, claim)
  local is_plain = not terms.owner and not task.nested and claim.endings == 0 and claim.users == 1
  if is_plain and random.chance(0.1) and claim:observe() == "held" then
    local count = handle:hold_count()
    task.world:check(count >= 1 or claim:observe() == "lost" or task.run:closed(task), "hold_count counts a hold")
    if count == 1 then
      claim:end_by(function()
        return (select(3, handle:release()))
      end)
    end
  elseif terms.renew == false and random.chance(0.5) then
    task.redlatch.sleep(math.min(claim.lease, 1) + 0.05)
    claim:observe()
  end
  -- A few are left to the collector.
  if task.nested or terms.owner or random.chance(0.97) then
    holds.finish(task, claim)
  end
end

function actions.with(task, state)
  local claim, handle = prepare(task, state)
  local code = holds.with(task, claim, function(body)
    return handle:with(claim.terms, body)
  end, function()
    use(task, state, claim)
    if task.random.chance(0.2) and claim.endings == 0 then
      holds.commit(task, claim)
    end
  end)
  return code and refused(claim, code)
end

function actions.update(task, state)
  local claim, handle, lock = prepare(task, state, "write")
  claim.unhurried = true
  local code = lock.cell:update(task, handle, claim)
  return code and refused(claim, code)
end

function actions.force_release(task, state)
  local lock = task.random.pick(state.locks)
  local handle = handle_of(task, lock, "write")
  local done = lock.book:override()
  local _, _, code = handle:force_release()
  task.run:expect(code)
  task.world:after(code and task.run.plan.client.io_timeout or 0, done)
end

-- A hold that was valid before and after the call was there all along.
function actions.look(task, state)
  local lock = task.random.pick(state.locks)
  local handle, holder = handle_of(task, lock, "write"), nil
  for _, claim in ipairs(lock.book.claims) do
    holder = claim.mode == "write" and claim:reads_valid() and claim or holder
  end
  local locked, report = handle:is_locked(), handle:inspect()
  if holder and holder:reads_valid() then
    task.world:check(locked ~= false and (not report or report.holders[1]), "a lock that is held shows as locked")
  end
end

function actions.multi_lock(task, state)
  local random, members, books, taken_until = task.random, {}, {}, 0
  for _, lock in ipairs(state.locks) do
    table.insert(members, random.integer(1, #members + 1), handle_of(task, lock, "write"))
    books[#books + 1] = lock.book
  end
  members[2] = members[2] or task.client:lock "spare"
  local group, terms = task.redlatch.multi_lock(members), holds.terms(task, state.habits)
  local claim = holds.claim(task, books, "write", terms)
  local hold, _, code = group:acquire(terms)
  if not hold then
    for _, lock in ipairs(state.locks) do
      taken_until = math.max(taken_until, lock.taken_until)
    end
    claim.unhurried = true
    return claim:refused(code, taken_until >= claim.asked_at or not state.locks[2])
  end
  claim:granted(hold)
  holds.use(task, claim, state.habits)
  holds.finish(task, claim)
end

function feature.finish(task, state)
  for _, lock in ipairs(state.locks) do
    holds.check_served(task, function(wait)
      return handle_of(task, lock, "write"):acquire(wait)
    end, lock.taken_until - task.world:now())
    task.world:redis("DEL", lock.cell.key)
  end
end

return feature
