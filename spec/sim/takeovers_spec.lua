-- How soon a dead holder is replaced, in virtual time.
local expect = require "spec.support.expect"
local scene = require "spec.sim.scene"

local WINDOW, SOON = 0.3, 0.5

--- Starts a process that waits for `open(client, process)`. Returns that process, and a table whose `at` will be the
--- time of its grant.
local function waiter(world, open)
  local process, grant = world:process(), {}
  local lock = open(process:client(), process)
  process:spawn(function()
    process:keep(assert(lock:acquire()))
    grant.at = world:now()
  end)
  world:sleep(0.1)
  return process, grant
end

local function holder(world, open)
  local process = world:process()
  local lock = open(process:client { takeover = WINDOW }, process)
  return process, assert(lock:acquire()), lock
end

local function expect_soon(world, grant)
  local since = world:now()
  world:sleep(10)
  expect.between(since, since + SOON, grant.at)
end

describe("a dead holder is replaced within half a second", function()
  it(
    "whatever the number of a multi lock's members",
    scene(function(world)
      local function open(client, process)
        local members = {}
        for i = 1, 10 do
          members[i] = client:lock("job" .. i)
        end
        return process.redlatch.multi_lock(members)
      end
      local dying = holder(world, open)
      local _, grant = waiter(world, open)
      dying:kill()
      expect_soon(world, grant)
    end)
  )

  it(
    "when the first waiters of a fair lock die with it",
    scene(function(world)
      local function open(client)
        return client:fair_lock "job"
      end
      local dying, _, lock = holder(world, open)
      for _ = 1, 5 do
        dying:spawn(function()
          lock:acquire()
        end)
      end
      local neighbour = waiter(world, open)
      local _, grant = waiter(world, open)
      dying:kill()
      neighbour:kill()
      expect_soon(world, grant)
    end)
  )
end)

it(
  "a fair lock's first waiter that is only paused keeps its place at a takeover",
  scene(function(world)
    local function open(client)
      return client:fair_lock "job"
    end
    local dying = holder(world, open)
    local paused, first = waiter(world, open)
    local _, second = waiter(world, open)
    world:after(2, paused:pause())
    dying:kill()
    world:sleep(3)
    assert.is_true(first.at ~= nil and second.at == nil)
  end)
)

it(
  "a client has as many holds with takeover as it can record anew within a window",
  scene(function(world)
    local client = world:process():client { takeover = 0.1 }
    for i = 1, 1000 do
      assert(client:lock("job" .. i):try())
    end
    expect.contains("1000 such holds", expect.failure("overloaded", client:lock("more"):try()))
    assert.equal(0, world:redis("EXISTS", "more"))
    assert(client:lock("more"):try { takeover = 0.2 })
  end, { quiet = true, trace = false })
)
