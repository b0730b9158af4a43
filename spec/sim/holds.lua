-- The model of holds, and what programs do with one.
--
-- A *book* has the claims on one name. A *claim* is one call that asks for a hold. A claim *shows* that it has the name
-- when its hold reads valid, and when Redis runs its guarded command. From its first showing to its last, no claim
-- that conflicts with it may show.
local writes = require "spec.sim.writes"

local holds = {}

local Book, Claim = {}, {}
Book.__index, Claim.__index = Book, Claim

local PASSING_RUN = 0.05
local LONGEST_POLL = 0.064
local LOOK_EVERY = 0.04

--- Options: `key`, whose TTL is the lease; `capacity`, for permits; and `fenced`.
function holds.book(run, options)
  local self = options or {}
  self.run, self.world, self.claims, self.token, self.overrides, self.excused_until = run, run.world, {}, 0, 0, -1
  return setmetatable(self, Book)
end

--- Options for a call that takes a hold. `owner` is shared with other tasks of the process.
function holds.terms(task, habits)
  local random, client = task.random, task.run.plan.client
  local terms = { owner = task.owner or random.maybe(habits.shared_owners, random.pick { "ann", "ann", "bob" }) }
  terms.wait = (task.blocks or task.nested or random.chance(0.8)) and random.pick { 0, 0.05, 0.3, 1, 3, 3 } or nil
  if random.chance(habits.odd_terms) then
    terms.lease = random.maybe(0.5, random.pick { 0.5, 1, 3 })
    terms.renew = random.maybe(0.3, false)
    terms.max_hold = random.maybe(0.3, random.span(0.05, 2))
    terms.takeover = random.maybe(0.3, not client.takeover and 0.1)
    terms.pass = random.maybe(0.2, false)
  end
  return terms
end

--- How the programs of one seed tend to behave.
function holds.habits(random)
  local habits = { shared_owners = random.pick { 0, 0, 0.3, 0.9 }, odd_terms = random.pick { 0, 0, 0.2, 0.6 } }
  habits.longest_work, habits.moves = random.pick { 0.003, 0.05, 0.3, 0.3, 1.5 }, {}
  habits.lapsing = random.pick { 0, 0, 0, 0.5 }
  return habits
end

--- Call this before the call that asks. `mode` is "read" or "write", or a number of permits.
function holds.claim(task, books, mode, terms)
  local world, client = task.world, task.run.plan.client
  local self = { task = task, world = world, run = task.run, books = books, mode = mode, terms = terms, users = 0 }
  self.who = terms.owner and task.client.label .. task.process.name .. terms.owner or task.name
  self.asked_at, self.frozen, self.free_at = world:now(), task.process:frozen(), math.huge
  self.lease, self.name, self.endings = terms.lease or client.lease, "the claim of " .. task.name, 0
  for _, book in ipairs(books) do
    book.claims[#book.claims + 1] = self
    self.excused = self.excused or book.overrides > 0 or world:now() <= book.excused_until
  end
  return setmetatable(self, Claim)
end

--- Holds may be removed from outside, until the function that this returns is called. Their `valid()` then proves
--- nothing, and nor does that of a hold which re-enters one of them, or which one is passed on to.
function Book:override()
  self.overrides, self.overridden, self.run.overridden = self.overrides + 1, true, true
  for _, claim in ipairs(self.claims) do
    claim.excused = true
  end
  return function()
    self.overrides, self.excused_until = self.overrides - 1, self.world:now() + 2 * PASSING_RUN
  end
end

--- Redis has lost data. Whatever was asked for until now may be gone, or be back.
function Book:upset()
  self:override()()
  for _, claim in ipairs(self.claims) do
    claim.forgotten = true
  end
end

local function conflict(a, b)
  return a.who ~= b.who and (a.mode == "write" or b.mode == "write") and not (a.forgotten or b.forgotten)
end

local function shares_token(book, claim)
  for _, other in ipairs(book.claims) do
    local same_hold = other == claim.resumes or other.who == claim.who and other.free_at >= claim.asked_at
    if other ~= claim and (other.token or claim.token) == claim.token and same_hold then
      return true
    end
  end
end

local function check_token(book, claim)
  if book.fenced and claim.token and not claim.excused then
    local rises = claim.token > book.token or claim.token == book.token and shares_token(book, claim)
    book.world:check(rises, "tokens rise", "%s has %d after %d", claim.name, claim.token, book.token)
    book.token = claim.token
  end
end

local function check_capacity(book)
  local out = 0
  for _, claim in ipairs(book.claims) do
    out = out + (claim:reads_valid() and claim.mode or 0)
  end
  local promise = "no semaphore has more valid permits out than its capacity"
  book.world:check(out <= book.capacity, promise, "%d of %d", out, book.capacity)
end

function Claim:reads_valid()
  local hold = self.hold
  if not hold or hold.gone or self.excused or self.over then
    return false
  end
  local state = hold.process:peek(hold, "state")
  self.over = state == "released"
  return state == "held"
end

--- It has the name at this moment, by the evidence `how`.
function Claim:show(how)
  local is_first = not self.first
  self.last, self.how = self.world:tick(), how
  self.first = self.first or self.last
  for _, book in ipairs(self.books) do
    for _, other in ipairs(book.claims) do
      if other.last and other.last > self.first and conflict(self, other) then
        local promise = how == "is valid" and "there is at most one valid holder" or "a lost hold cannot write"
        self.world:fail(promise, "%s %s, though %s %s since its grant", self.name, how, other.name, other.how)
      end
    end
    for _, other in ipairs(is_first and book.claims or {}) do
      if conflict(self, other) and other:reads_valid() then
        other:show "is valid"
      end
    end
    if is_first then
      check_token(book, self)
    end
    if book.capacity then
      check_capacity(book)
    end
  end
end

local function check_lease(self)
  local remaining = self.hold.process:peek(self.hold, "remaining")
  for _, book in ipairs(self.books) do
    local ttl = book.key and not self.world:server().down and self.world:redis("PTTL", book.key)
    local promise = "a holder's deadline comes before Redis's"
    self.world:check(not ttl or ttl / 1000 >= remaining, promise, "%s: %.3f s, PTTL %s", self.name, remaining, ttl)
  end
end

-- Whether its lease may be that of an earlier hold of its owner.
local function may_reenter(self)
  for _, book in ipairs(self.books) do
    for _, other in ipairs(book.claims) do
      if other ~= self and other.who == self.who and other.free_at >= self.asked_at then
        return true
      end
    end
  end
end

local function may_be_lost(self)
  local terms, age = self.terms, self.world:now() - self.asked_at
  return self.excused
    or not self.run:calm()
    or self.run:closed(self.task)
    or self.extended
    or terms.renew == false and age > self.lease * 0.98 - 0.02
    or terms.max_hold and age > terms.max_hold * 0.99
    or may_reenter(self)
end

--- Reads the hold's state, and holds it to the manual.
function Claim:observe()
  local world, hold = self.world, self.hold
  local state, valid = hold.process:peek(hold, "state"), hold.process:peek(hold, "valid")
  world:check(valid == (state == "held"), "valid() agrees with state()", "%s is %s", self.name, state)
  world:check(not self.lost or state == "lost", "a lost hold stays lost", "%s is %s", self.name, state)
  world:check(state ~= "lost" or may_be_lost(self), "a hold is not lost without a cause", "%s", self.name)
  self.lost = state == "lost" and self.endings == 0
  if valid and not self.excused then
    local overdue = self.terms.max_hold and world:now() > self.granted_at + self.terms.max_hold * 1.01
    world:check(not overdue or may_reenter(self), "a hold ends at max_hold", "%s", self.name)
    self:show "is valid"
    if self.lease_seen_at ~= world.time then
      self.lease_seen_at = world.time
      check_lease(self)
    end
  end
  return state
end

-- A hold that is suspended can come back while its task sleeps.
local function look_again(self)
  if not self.hold.gone and not self.over and not self.excused then
    if self:reads_valid() then
      self:show "is valid"
    end
    self.world:after(LOOK_EVERY, look_again, self)
  end
end

--- Keeps the hold from the collector until `task` ends.
function Claim:used_by(task)
  self.users = self.users + 1
  task:defer(function()
    self.users = self.users - 1
    if self.users == 0 then
      self.hold.process:drop { self.hold }
    end
  end)
end

-- An entry that a holder has left in the queue would have the lock handed back to it, after it has been another's.
local function check_queue(book)
  local world = book.world
  book.queue = book.queue or world:redis("KEYS", book.key .. ":redlatch:queue:*")[1]
  for _, entry in ipairs(book.queue and world:redis("ZRANGE", book.queue, 0, -1) or {}) do
    world:check(world:redis("HEXISTS", book.key, entry:match "%S+") == 0, "only waiters are queued", "%s", entry)
  end
end

function Claim:granted(hold)
  local process = hold.process
  self.hold, self.name, self.granted_at = process:keep(hold), hold.label, self.world:now()
  self.token = process:peek(hold, "token")
  for _, book in ipairs(self.books) do
    for _, other in ipairs(book.claims) do
      self.excused = self.excused or other.excused and other.who == self.who and other.free_at >= self.asked_at
    end
  end
  self:used_by(self.task)
  self:observe()
  for _, book in ipairs(self.books) do
    if book.key and not self.run:calm() and not book.overridden then
      check_queue(book)
    end
  end
  self.world:after(LOOK_EVERY, look_again, self)
end

function Claim:may_be_released()
  return self.endings > 0 or self.by_id or self.run:closed(self.task)
end

--- From about now, it keeps nobody out. A client that closes leaves its fixed permits to run their course.
function Claim:ended()
  local stays = self.ids and self.terms.renew == false and self.run:closed(self.task) and self.lease or 0
  self.free_at = math.min(self.free_at, self.world:now() + stays + 0.03 + 30 * self.world.latency)
end

local function is_contended(self, since, process)
  for _, book in ipairs(self.books) do
    for _, other in ipairs(book.claims) do
      if other ~= self and other.free_at >= since and (process or other.task.process) == other.task.process then
        return true
      end
    end
  end
end

--- The call gave `code`. With `taken`, something other than a claim explains a refusal.
function Claim:refused(code, taken)
  local wait, task = self.terms.wait, self.task
  self.run:expect(code, "busy", "timeout", "deadlock")
  if code == "busy" or code == "timeout" then
    self.world:check(wait, "a wait without a limit does not run out", "%s", self.name)
    local explained = taken or not self.run:calm() or task.process:frozen() > self.frozen
    explained = explained or is_contended(self, self.asked_at + wait * 0.99 - (self.polls and LONGEST_POLL or 0))
    self.world:check(explained, "a free lock is granted", "%s gave %s", self.name, code)
    local answered = task.process.heard_at >= self.asked_at or is_contended(self, self.asked_at, task.process)
    self.world:check(answered, "an outage never looks like contention", "%s gave %s", self.name, code)
  elseif code == "deadlock" then
    self.world:check(may_reenter(self) or task.nested, "only an owner waits for itself", "%s", self.name)
  elseif code == "unavailable" then
    self.world:check(wait, "a wait without a limit outlasts an outage", "%s", self.name)
  end
  if wait and not self.unhurried then
    self.run:check_time(task, self.asked_at, self.frozen, wait, self.name)
  end
  self:ended()
end

-- Programs

local function note_verdict(claim, code)
  if code == "lost" then
    claim.world:check(may_be_lost(claim) or claim.endings > 1, "a hold is not lost without a cause", "%s", claim.name)
    claim.told_lost = claim.endings <= 1
  end
end

local function write(task, claim, send)
  local code = writes.perform(task, send, function()
    claim:show "has written"
  end)
  claim.run.left_to_lapse = claim.run.left_to_lapse or code == "unknown"
  task.run:expect(code, "lost", claim:may_be_released() and "not_owner", claim.unguarded and "config")
  return code
end

local moves = {}

function moves.work(task, _, habits)
  task.redlatch.sleep(task.random.span(habits.longest_work / 10, habits.longest_work))
end

function moves.call(task, claim)
  write(task, claim, function(key, mark)
    return claim.hold:call("RPUSH", key, mark)
  end)
end

function moves.script(task, claim)
  write(task, claim, function(key, mark)
    return claim.hold:script(writes.SCRIPT)({ key }, { mark })
  end)
end

function moves.extend(task, claim)
  for _, book in ipairs(claim.books) do
    for _, other in ipairs(book.claims) do
      other.extended = other.extended or other.who == claim.who
    end
  end
  local _, _, code = claim.hold:extend(task.random.span(0.05, 4))
  task.run:expect(code, "lost", claim:may_be_released() and "not_owner")
end

function moves.await_valid(task, claim)
  local _, _, code = claim.hold:await_valid(task.random.span(0.01, 2))
  task.run:expect(code, "lost", "timeout", claim:may_be_released() and "not_owner")
end

function moves.await_lost(task, claim, habits)
  local lost, state, code = claim.hold:await_lost(habits.longest_work)
  task.run:expect(code, "timeout", claim:may_be_released() and "not_owner")
  local named = state == "lost"
    or state == "suspended"
    or state == "released" and (claim.by_id or task.run:closed(claim.task))
  task.world:check(not lost or named, "await_lost names the state", "%s", state)
end

function moves.ask(task, claim)
  local hold = claim.hold
  local remaining, valid = hold:remaining(), hold:valid()
  task.world:check(valid or remaining == 0 or task.process:frozen() > 0, "an invalid hold has no time left")
  hold:state()
  task.world:check(hold:token() == claim.token, "a hold keeps its token")
end

function moves.detach(task, claim)
  task.world:check(claim.hold:detach() == claim.hold, "detach returns its hold")
end

-- Another coroutine uses the same hold.
function moves.share(task, claim, habits)
  claim:used_by(task.run:fork(task, function(helper)
    helper.clients[1], helper.client = task.client, task.client
    if helper.random.chance(0.3) and not claim.unshared then
      holds.finish(helper, claim)
    else
      moves[helper.random.pick { "call", "call", "extend", "await_lost" }](helper, claim, habits)
    end
  end))
end

local MOVES = { "work", "work", "work", "call", "call", "script", "extend", "await_valid", "await_lost", "ask" }
table.move({ "detach", "share", "more", "more" }, 1, 4, #MOVES + 1, MOVES)

--- Does a few things with the hold. `more(task, claim)` is the feature's own.
function holds.use(task, claim, habits, more)
  local random = task.random
  for i = #habits.moves + 1, 6 do
    habits.moves[i] = i == 1 and "work" or task.world.random.pick(MOVES)
  end
  for _ = 1, random.integer(0, 3) do
    local move = moves[random.pick(habits.moves)] or more or moves.call
    move(task, claim, habits)
    claim:observe()
  end
end

--- Calls `ending()`, which returns the code of a call that ends the hold.
function Claim:end_by(ending)
  local world, was_lost = self.world, self:observe() == "lost"
  self.endings, self.lost = self.endings + 1, false
  local code = ending()
  local alone, state = self.endings == 1, self:observe()
  note_verdict(self, code)
  world:check(
    code ~= "not_owner" or not alone or self.by_id or self.run:closed(self.task),
    "a holder is its hold's owner"
  )
  world:check(code or not (was_lost and alone), "the end of a lost hold gives lost", "%s", self.name)
  if alone and (code == nil or code == "lost") and not (self.excused or self.run:closed(self.task)) then
    local promise = "state() agrees with how the hold ended"
    world:check(state == (code or "released"), promise, "%s gave %s, and is %s", self.name, code, state)
  end
  if state == "held" or state == "suspended" then
    self.endings = self.endings - 1
  else
    self:ended()
  end
  return code
end

function holds.release(task, claim)
  local code = claim:end_by(function()
    return (select(3, claim.hold:release()))
  end)
  task.run:expect(code, "lost", "not_owner")
  task.world:check(code ~= "overloaded", "a release is never refused for max_pending")
end

function holds.commit(task, claim)
  claim:end_by(function()
    return write(task, claim, function(key, mark)
      return claim.hold:commit("RPUSH", key, mark)
    end)
  end)
end

--- Ends the hold in one of the ways that any hold can end.
function holds.finish(task, claim)
  if task.random.chance(0.3) then
    holds.commit(task, claim)
  end
  if claim.endings == 0 or task.random.chance(0.1) then
    holds.release(task, claim)
  end
end

--- Calls `with(body)`, where `body` is the function to give to `with`, and checks its results. `fn()` uses the hold.
function holds.with(task, claim, with, fn)
  local world, raises, was_lost = task.world, task.random.chance(0.05), false
  local returned, ok, result, code = pcall(with, function(hold)
    world:check(not claim.hold, "with runs its function once")
    claim:granted(hold)
    fn()
    local state = claim:observe()
    was_lost = claim.endings == 0 and (state == "lost" or state == "released" and not claim.by_id) or claim.told_lost
    claim.endings, claim.lost = claim.endings + 1, false
    return raises and error("raised by the program", 0) or "result"
  end)
  if not returned then
    if not (raises and ok == "raised by the program") then
      error(ok, 0)
    end
  elseif not claim.hold then
    world:check(ok == nil, "with gives nil if its function did not run")
    return code
  elseif ok then
    world:check(result == "result" and not raises, "with returns what its function did")
    world:check(not was_lost, "with gives true only if the hold was valid to the end", "%s", claim.name)
  else
    local fits = ok == false and code == "lost" or ok == nil and code == "unknown"
    world:check(fits, "with gives nil if its function did not run", "%s gave %s", claim.name, code)
    note_verdict(claim, code)
  end
  world:check(claim:observe() ~= "held" or claim.endings > 1, "with ends its hold", "%s", claim.name)
  claim:ended()
end

--- Checks, once all is calm, that `acquire(wait)` gets a hold within the documented time. `stays` is for how long
--- something else may keep the name.
function holds.check_served(task, acquire, stays)
  local run = task.run
  local lapses = run.abrupt or run.left_to_lapse or run.upsets > 0 or run.disturbed_earlier and run.any_closed
  local longest = math.max(stays or 0, lapses and math.max(run.plan.client.lease, 5) or 0)
  local hold, _, code = acquire(longest - task.world:server().step / 1e6 + 2.5)
  task.world:check(hold, "everyone is served once the faults stop", "%s", code)
  task.world:check(hold:release(), "a calm release succeeds")
end

return holds
