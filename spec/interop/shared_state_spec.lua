local both_sides = require "spec.interop.sides"
local expect = require "spec.support.expect"
local kinds = require "spec.support.kinds"
local peer = require "spec.support.peer"
local redis = require "spec.support.redis"
local relays = require "spec.support.relay"
local sellers = require "spec.support.sellers"
local wait = require "spec.support.wait"

local PERMITS, LATCH = "getPermitExpirableSemaphore", "getCountDownLatch"

describe("Java and Lua together", function()
  local sides = both_sides(redis.start)

  local function sell_together(kind)
    sides.place:call("DEL", "sales")
    local subject, threads = { kind = kind, name = sides.name, server = sides.server }, {}
    for i = 1, 3 do
      threads[i] = sides.thread()
    end
    sellers.run(sides.place, { subject, subject, subject }, function()
      for _, thread in ipairs(threads) do
        thread:send(sides.GETTERS[kind], sides.name, "sell")
      end
    end)
    for _, thread in ipairs(threads) do
      thread:result()
    end
    local sales, changes = sellers.audit(sides.place), 0
    for i = 2, #sales do
      changes = changes + (sales[i].seller == sales[i - 1].seller and 0 or 1)
      assert(kind ~= "fenced" or sales[i].token > sales[i - 1].token, "a token did not rise")
    end
    assert(changes >= 2, "the lock did not go to the other language and back")
  end

  for _, kind in ipairs(kinds.ids { java = true, exclusive = true }) do
    it("sell exactly 300 under a " .. kind .. " lock, and both get turns", function()
      sell_together(kind)
    end)
  end

  it("both get turns at a plain lock when Java is 5 ms farther from Redis", function()
    local relay, crowd = relays.start(sides.place.port), {}
    finally(function()
      relay:stop()
    end)
    local java = sides.thread(nil, relay)
    assert.is_false(java:call("getLock", sides.name, "isLocked"))
    relay:delay(0.005)
    for i = 1, 4 do
      crowd[i] = peer.start(function(url, name)
        local client, give_up_at = redlatch.new(url), redlatch.now() + 30
        local function java_has_been(hold)
          redlatch.sleep(0.005)
          return hold:call("EXISTS", name .. "done") == 1
        end
        repeat
          local _, done = assert(client:lock(name):with(30, java_has_been))
        until done or redlatch.now() > give_up_at
        return redlatch.now() <= give_up_at
      end, sides.server, sides.name)
    end
    for _ = 1, 3 do
      wait.for_(function()
        return sides.client:lock(sides.name):inspect().waiters >= 3
      end, 20, "the Lua callers to queue")
      java:call("getLock", sides.name, "lock")
      java:call("getLock", sides.name, "unlock")
    end
    sides.place:call("SET", sides.name .. "done", 1)
    for _, member in ipairs(crowd) do
      assert.is_true(member:join(), "Java got its turns only after the Lua callers had stopped")
    end
  end)

  for _, id in ipairs { "write", "semaphore", "permits" } do
    it("both get turns at a " .. kinds.get(id).title .. " that Lua callers queue for", function()
      local handle, crowd = kinds.open(sides.client, id, sides.name), {}
      assert(not handle.init or handle:init(1))
      for i = 1, 4 do
        crowd[i] = peer.start(function(url, kind, name)
          local client, give_up_at = redlatch.new(url), redlatch.now() + 30
          local own = require("spec.support.kinds").open(client, kind, name)
          repeat
            local grant = assert(own:acquire { wait = 30 })
            redlatch.sleep(0.002)
            assert(grant == true and own:release() or grant:release())
          until client:call("EXISTS", name .. "done") == 1 or redlatch.now() > give_up_at
          return redlatch.now() <= give_up_at
        end, sides.server, id, sides.name)
      end
      for _ = 1, 3 do
        wait.for_(function()
          local queue = sides.place:call("KEYS", sides.name .. ":redlatch:queue:*")[1]
          return queue and sides.place:call("ZCARD", queue) >= 3
        end, 20, "the Lua callers to queue")
        local java = sides.java.contend(id, sides.name)
        java.granted()
        java.release()
      end
      sides.place:call("SET", sides.name .. "done", 1)
      for _, member in ipairs(crowd) do
        assert.is_true(member:join(), "Java got its turns only after the Lua callers had stopped")
      end
    end)
  end

  it("draw fencing tokens from one counter", function()
    local java, lock = sides.thread(), sides.client:lock(sides.name, { fenced = true })
    local function draw_in_java()
      local token = java:call("getFencedLock", sides.name, "lockAndGetToken")
      java:call("getFencedLock", sides.name, "unlock")
      return token
    end
    local last = draw_in_java()
    assert.equal(1, last)
    for _ = 1, 3 do
      local hold = assert(lock:try())
      assert.is_true(hold:token() > last)
      assert.equal(hold:token(), java:call("getFencedLock", sides.name, "getToken"))
      assert(hold:release())
      last = draw_in_java()
      assert.equal(hold:token() + 1, last)
    end
  end)

  for _, arrivals in ipairs { "java lua java lua lua java java lua", "lua java java lua java" } do
    it("are served by a fair lock in arrival order: " .. arrivals, function()
      local hold, waiters = assert(sides.client:fair_lock(sides.name):try()), {}
      for language in arrivals:gmatch "%a+" do
        waiters[#waiters + 1] = sides[language].contend("fair", sides.name)
        wait.for_(function()
          return sides.place:call("LLEN", "redisson_lock_queue:{" .. sides.name .. "}") == #waiters
        end, 20, "the waiter to join the queue")
      end
      assert(hold:release())
      for turn, waiter in ipairs(waiters) do
        waiter:granted()
        -- Long enough for those behind to renew their places, or to lose them.
        wait.sleep(turn == 2 and 6 or 0.05)
        for later = turn + 1, #waiters do
          assert(waiters[later]:is_waiting(), later .. " overtook in turn " .. turn)
        end
        waiter:release()
      end
    end)
  end

  it("get past a dead Lua waiter at the head of a fair queue in seconds", function()
    local hold = assert(sides.client:fair_lock(sides.name):try { lease = 3 })
    local dead = sides.lua.contend("fair", sides.name)
    sides.await_listener()
    dead:kill()
    local waiter = sides.java.contend("fair", sides.name)
    assert(hold:release())
    local released_at = wait.now()
    expect.between(released_at, released_at + 15, waiter:granted())
  end)

  it("see each other's holds, and can force them open", function()
    local java, lock = sides.thread(), sides.client:lock(sides.name)
    java:call("getLock", sides.name, "lock", "ms:20000")
    assert.is_true(lock:is_locked())
    assert.same(sides.place:call("HKEYS", sides.name), lock:inspect().holders)
    assert.is_true(lock:force_release())
    assert.is_false(java:call("getLock", sides.name, "isHeldByCurrentThread"))

    local hold = assert(lock:try { lease = 1 })
    assert.is_true(java:call("getLock", sides.name, "isLocked"))
    expect.raises("IllegalMonitorStateException", function()
      java:call("getLock", sides.name, "unlock")
    end)
    assert.is_true(java:call("getLock", sides.name, "forceUnlock"))
    assert.is_true(hold:await_lost(10))
  end)

  it("let the other's readers in after a downgrade", function()
    local both = sides.client:rwlock(sides.name)
    local writing, reading = assert(both:writer():try()), assert(both:reader():try())
    local reader = sides.java.contend("read", sides.name)
    sides.await_listener()
    local released_at = wait.now()
    assert(writing:release())
    expect.between(released_at, released_at + 5, reader:granted())
    reader:release()
    assert(reading:release())

    local java = sides.thread()
    java:call("writeLock", sides.name, "lock")
    java:call("readLock", sides.name, "lock")
    assert.is_false(sides.lua.can_take("read", sides.name))
    java:call("writeLock", sides.name, "unlock")
    assert.is_true(sides.lua.can_take("read", sides.name))
    assert.is_false(sides.lua.can_take("write", sides.name))
  end)

  it("count the same permits", function()
    local java, seats = sides.thread(), sides.client:semaphore(sides.name)
    assert.is_true(seats:init(10))
    java:call("getSemaphore", sides.name, "acquire", "int:4")
    assert.equal(-1, seats:add(-7))
    assert.equal(-1, java:call("getSemaphore", sides.name, "availablePermits"))
    java:call("getSemaphore", sides.name, "release", "int:4")
    assert.equal(3, seats:drain())
  end)

  it("release each other's permits by id", function()
    local java, seats = sides.thread(), sides.client:expirable_semaphore(sides.name)
    assert.is_true(seats:init(3))
    local theirs, ours = java:call(PERMITS, sides.name, "acquire"), assert(seats:try(2)):ids()
    assert.equal(3, java:call(PERMITS, sides.name, "acquiredPermits"))
    expect.between(15000, 30000, java:call(PERMITS, sides.name, "getLeaseTime", "text:" .. ours[1]))
    assert.is_true(seats:resize(4))
    assert.equal(4, java:call(PERMITS, sides.name, "getPermits"))
    assert.is_true(seats:release(theirs))
    assert.is_false(java:call(PERMITS, sides.name, "tryRelease", "text:" .. theirs))
    assert.equal(2, java:call(PERMITS, sides.name, "tryRelease", "list:" .. table.concat(ours, ",")))
    expect.failure("not_owner", seats:release(ours[1]))
    assert.equal(4, seats:available())
  end)

  it("take over each other's expired permits", function()
    local java, seats = sides.thread(), sides.client:expirable_semaphore(sides.name)
    assert.is_true(seats:init(1))
    local start = wait.now()
    assert.is_string(java:call(PERMITS, sides.name, "acquire", "ms:500"))
    assert(seats:acquire { wait = 10, lease = 0.5, renew = false })
    expect.between(0.49, 5, wait.now() - start)
    assert.is_string(java:call(PERMITS, sides.name, "acquire"))
    expect.between(0.99, 8, wait.now() - start)
  end)

  it("strand no Java waiter when Lua deletes a latch, and can set it again", function()
    local java, latch = sides.thread(), sides.client:latch(sides.name)
    for _, open in ipairs { latch.delete, latch.count_down } do
      assert.is_true(latch:init(1))
      assert.equal(1, java:call(LATCH, sides.name, "getCount"))
      java:send(LATCH, sides.name, "await", "ms:20000")
      sides.await_listener()
      assert.is_true(java:is_blocked())
      assert(open(latch))
      expect.between(0, 5, (wait.timed(function()
        assert.is_true(java:result())
      end)))
    end
  end)

  it("strand no Lua waiter when Java deletes a latch", function()
    sides.java.init("latch", sides.name, 1)
    local waiter = sides.lua.contend("latch", sides.name)
    sides.await_listener()
    local deleted_at = wait.now()
    assert.is_true(sides.thread():call(LATCH, sides.name, "delete"))
    expect.between(deleted_at, deleted_at + 5, waiter:granted())
  end)
end)
