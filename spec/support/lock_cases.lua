-- What every exclusive lock and its holds must do. lock_contract.lua runs each case with two parties, `we` and
-- `rival`, that use the same lock through different clients.
local expect = require "spec.support.expect"
local redlatch = require "redlatch"

local LEASE, PATIENCE = 1, 20

local cases = {}

-- `traits` may have `only` or `except`, a kind, and `in_process`: the case tests bookkeeping that no topology affects.
local function case(name, run, traits)
  traits = traits or {}
  traits.name, traits.run = name, run
  cases[#cases + 1] = traits
end

local function eventually(condition)
  local deadline = redlatch.now() + PATIENCE
  while not condition() do
    assert(redlatch.now() < deadline, "the condition never came true")
    redlatch.sleep(0.01)
  end
end

-- A red lock answers once a majority has, so the last member may follow a moment later.
local function expect_free(party, env)
  if env.kind == "red" then
    return assert(assert(party.lock:acquire(PATIENCE)):release())
  end
  expect.equal(false, party.lock:is_locked())
  assert(assert(party.lock:try()):release())
end

case("is locked, in everyone's eyes, from the grant to the release", function(we, rival, env)
  expect.equal(false, rival.lock:is_locked())
  local hold = assert(we.lock:try())
  expect.equal(true, hold:valid())
  expect.equal(true, we.lock:is_locked())
  expect.equal(true, rival.lock:is_locked())
  expect.failure("busy", rival.lock:try())
  expect.equal(true, hold:release())
  expect.equal(false, hold:valid())
  expect.equal(0, hold:remaining())
  expect_free(rival, env)
end)

case("belongs to the owner, whichever handle it uses", function(we, rival, env)
  expect.equal(0, we.lock:hold_count())
  assert(we.lock:acquire(PATIENCE))
  expect.equal(1, we.handle():hold_count())
  expect.equal(0, rival.lock:hold_count())
  expect.equal(true, we.handle():release())
  expect.equal(0, we.lock:hold_count())
  expect_free(rival, env)
end, { in_process = true })

case("counts re-entries and stays held until the last release", function(we, rival, env)
  local outer = assert(we.lock:try())
  local inner = assert(we.handle():acquire(PATIENCE))
  expect.equal(2, we.lock:hold_count())
  expect.equal(true, we.lock:release())
  expect.equal(1, we.lock:hold_count())
  expect.equal(false, inner:valid())
  expect.equal(true, outer:valid())
  expect.failure("busy", rival.lock:try())
  expect.equal(true, we.lock:release())
  expect.equal(0, we.lock:hold_count())
  expect_free(rival, env)
end, { in_process = true, except = "non_reentrant" })

case("refuses re-entry at once and stays held", function(we, rival, env)
  local hold = assert(we.lock:try())
  expect.failure("deadlock", we.lock:try())
  expect.failure("deadlock", we.lock:acquire())
  expect.failure("deadlock", we.handle():acquire(PATIENCE))
  expect.equal(1, we.lock:hold_count())
  expect.failure("busy", rival.lock:try())
  expect.equal(true, hold:release())
  expect_free(rival, env)
end, { in_process = true, only = "non_reentrant" })

case("keeps named owners apart within one coroutine", function(we, rival, env)
  local first, second = { owner = {} }, { owner = "second" }
  assert(we.lock:try(first))
  expect.failure("busy", we.lock:try(second))
  expect.failure("busy", we.lock:try())
  expect.failure("not_owner", we.lock:release(second))
  expect.equal(1, we.lock:hold_count(first))
  expect.equal(0, we.lock:hold_count())
  expect.equal(true, we.lock:release(first))
  expect_free(rival, env)
end, { in_process = true })

case("can be released only by its holder, and only once", function(we, rival)
  expect.failure("not_owner", we.lock:release())
  local hold = assert(we.lock:try())
  expect.failure("not_owner", rival.lock:release())
  expect.failure("busy", rival.lock:try())
  expect.equal(true, hold:release())
  assert(rival.lock:acquire(PATIENCE))
  expect.failure("not_owner", hold:release())
  expect.failure("not_owner", we.lock:release())
  expect.failure("busy", we.lock:try())
end)

case("times out no sooner than asked and keeps no claim", function(we, rival, env)
  local hold = assert(we.lock:try())
  expect.failure("timeout", rival.lock:acquire(0))
  local start = redlatch.now()
  expect.failure("timeout", rival.lock:acquire { wait = 0.3 })
  expect.between(0.3, 5, redlatch.now() - start)
  expect.equal(true, hold:release())
  expect_free(env.party(), env)
end)

case("goes to a waiter after the release, long before the lease would end", function(we, _, env)
  local hold = assert(we.lock:try { lease = 300 })
  local waiter = env.spawn(function(party, patience)
    assert(party.client:call("SET", party.key "waiting", 1))
    local its_hold = assert(party.lock:acquire(patience))
    local granted_at = redlatch.now()
    assert(its_hold:release())
    return granted_at
  end, PATIENCE)
  eventually(function()
    return we.client:call("GET", we.key "waiting") == "1"
  end)
  redlatch.sleep(0.3)
  local released_at = redlatch.now()
  expect.equal(true, hold:release())
  expect.between(released_at, released_at + 5, waiter:join())
end)

case("lets one contender in at a time", function(we, _, env)
  local tasks = {}
  for i = 1, 4 do
    tasks[i] = env.spawn(function(party, patience)
      for _ = 1, 15 do
        assert(party.lock:with(patience, function()
          local count = tonumber(assert(party.client:call("INCRBY", party.key "count", 0)))
          redlatch.sleep(0.002)
          assert(party.client:call("SET", party.key "count", count + 1))
        end))
      end
    end, PATIENCE)
  end
  for _, task in ipairs(tasks) do
    task:join()
  end
  expect.equal("60", we.client:call("GET", we.key "count"))
end)

case("passes on when an unrenewed lease ends, and tells the old holder", function(we, rival)
  local start = redlatch.now()
  local hold = assert(we.lock:try { lease = LEASE, renew = false })
  local successor = assert(rival.lock:acquire(PATIENCE))
  expect.equal(false, hold:valid())
  expect.between(LEASE - 0.01, LEASE + 5, redlatch.now() - start)
  expect.equal(0, hold:remaining())
  expect.equal(true, hold:await_lost(0))
  expect.failure("lost", hold:release())
  expect.failure("busy", we.lock:try())
  expect.equal(true, successor:release())
end)

case("is renewed past its lease, up to max_hold", function(we, rival)
  local start = redlatch.now()
  local hold = assert(we.lock:try { lease = LEASE, max_hold = 2 * LEASE })
  expect.failure("timeout", hold:await_lost(1.2 * LEASE))
  expect.failure("busy", rival.lock:try())
  assert(rival.lock:acquire(PATIENCE))
  expect.equal(false, hold:valid())
  expect.between(2 * LEASE - 0.1, 3 * LEASE + 5, redlatch.now() - start)
end)

case("reports the time left, which extend sets either way", function(we, rival)
  local hold = assert(we.lock:try { lease = 20, renew = false })
  expect.between(15, 20, hold:remaining())
  expect.equal(true, hold:extend(100))
  expect.between(90, 100, hold:remaining())
  expect.between(90, 100, rival.lock:inspect().remaining)
  expect.equal(true, hold:extend(0.5))
  expect.between(0, 0.5, hold:remaining())
  assert(rival.lock:acquire(10))
  expect.equal(false, hold:valid())
  expect.failure("lost", hold:extend(100))
end)

case("shows its holders and time left to anyone", function(we, rival)
  local free = rival.lock:inspect()
  expect.equal(0, #free.holders)
  expect.equal(0, free.waiters)
  assert(we.lock:try { lease = 20 })
  local held = rival.lock:inspect()
  expect.equal("string", type(held.holders[1]))
  expect.between(10, 20, held.remaining)
end)

case("can be forced open, which the holder learns at its next renewal", function(we, rival, env)
  expect.equal(false, rival.lock:force_release())
  local hold = assert(we.lock:try { lease = LEASE })
  expect.equal(true, rival.lock:force_release())
  expect.equal(true, hold:await_lost(PATIENCE))
  expect.equal(false, hold:valid())
  expect_free(rival, env)
  expect.failure("lost", hold:release())
end)

case("is released when its client closes", function(we, rival)
  local hold = assert(we.lock:try { lease = 300 })
  expect.equal(hold, hold:detach())
  we.close()
  expect.equal(false, hold:valid())
  assert(rival.lock:acquire(PATIENCE))
  expect.equal(true, hold:release())
  expect.failure("closed", we.lock:try())
end)

case("runs a function under the lock and returns its results", function(we, rival, env)
  local function count(...)
    return select("#", ...), ...
  end
  local results, ok, sum, gap, last = count(we.lock:with(PATIENCE, function(hold, a, b)
    expect.equal(true, hold:valid())
    expect.failure("busy", rival.lock:try())
    return a + b, nil, "last"
  end, 1, 2))
  expect.equal(4, results)
  expect.equal(true, ok)
  expect.equal(3, sum)
  expect.equal(nil, gap)
  expect.equal("last", last)
  expect_free(rival, env)
end, { in_process = true })

case("releases and raises the function's own error again", function(we, rival, env)
  local thrown = {}
  local returned, caught = pcall(we.lock.with, we.lock, function()
    error(thrown)
  end)
  expect.equal(false, returned)
  expect.equal(thrown, caught)
  expect_free(rival, env)
end, { in_process = true })

case("does not run the function without the lock", function(we, rival)
  assert(rival.lock:try())
  expect.failure("timeout", we.lock:with(0.05, error))
end, { in_process = true })

case("says so when the lock was lost while the function ran", function(we)
  local ok, message, code = we.lock:with({ lease = 0.5, renew = false }, function(hold)
    expect.equal(true, hold:await_lost(PATIENCE))
  end)
  expect.equal(false, ok, message)
  expect.equal("lost", code)
end)

case("guards commands and scripts, where one server can decide", function(we, rival, env)
  local hold, key = assert(we.lock:try()), we.key "guarded"
  if not env.one_server then
    expect.failure("config", hold:call("SET", key, 1))
    return expect.equal(redlatch.null, we.client:call("GET", key))
  end
  local add = hold:script "return redis.call('INCRBY', KEYS[1], ARGV[1])"
  expect.equal("OK", hold:call("SET", key, 1))
  expect.equal(3, add({ key }, { 2 }))
  expect.equal(true, rival.lock:force_release())
  assert(rival.lock:try())
  expect.failure("lost", add({ key }, { 2 }))
  expect.failure("lost", hold:call("SET", key, 0))
  expect.equal(false, hold:valid())
  expect.equal("3", we.client:call("GET", key))
end)

case("gives each new holder a higher token and keeps it on re-entry", function(we, rival)
  local token = 0
  for _, party in ipairs { we, rival, we } do
    local hold = assert(party.lock:try())
    expect.between(token + 1, math.huge, hold:token())
    token = hold:token()
    expect.equal(token, assert(party.lock:try()):token())
    assert(party.lock:release())
    assert(hold:release())
  end
end, { only = "fenced" })

case("has no token", function(we)
  expect.equal(nil, assert(we.lock:try()):token())
end, { in_process = true, except = "fenced" })

case("names itself and its holds", function(we)
  expect.equal("userdata", type(we.lock))
  expect.contains("lock", tostring(we.lock))
  expect.contains("hold", tostring(assert(we.lock:try())))
end, { in_process = true })

return cases
