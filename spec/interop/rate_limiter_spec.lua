local both_sides = require "spec.interop.sides"
local expect = require "spec.support.expect"
local redis = require "spec.support.redis"
local wait = require "spec.support.wait"

local IS_VERSION_3 = os.getenv("REDISSON_VERSION"):find "^3%."

describe("a rate limiter in Java and Lua", function()
  local sides = both_sides(redis.start)
  local thread

  before_each(function()
    thread = sides.thread()
  end)

  local function java(...)
    return thread:call("getRateLimiter", sides.name, ...)
  end

  local function lua(figures)
    return sides.client:rate_limiter(sides.name, figures)
  end

  it("shares the limit that Java set, and leaves it without an expiry", function()
    assert.is_true(java("trySetRate", "rate:OVERALL", "long:10", "duration:600000"))
    assert.is_true(java("tryAcquire", "long:3"))
    assert.equal(7, lua():available())
    assert.is_true(lua():try(5))
    assert.equal(2, java "availablePermits")
    assert.is_false(java("tryAcquire", "long:3"))
    assert.is_true(java("tryAcquire", "long:2"))
    expect.failure("busy", lua():try())
    assert.equal(-1, sides.place:call("PTTL", sides.name))
  end)

  it("shares the limit that Lua set, and Java's takes keep it alive", function()
    assert.is_true(lua({ rate = 10, per = 600 }):try(4))
    assert.is_false(java("trySetRate", "rate:OVERALL", "long:99", "duration:1000"))
    sides.place:call("EXPIRE", sides.name, 100)
    assert.is_true(java("tryAcquire", "long:6"))
    expect.between(570, 602, sides.place:call("TTL", sides.name))
    assert.is_false(java "tryAcquire")
    expect.failure("busy", lua():try())
  end)

  it("waits for the other language's takes to lapse", function()
    java("trySetRate", "rate:OVERALL", "long:3", "duration:400")
    local started_at = wait.now()
    for _ = 1, 2 do
      java("acquire", "long:3")
      assert(lua():acquire(3, { wait = 10 }))
    end
    expect.between(1.19, 20, wait.now() - started_at)
  end)

  it("follows a change of rate by either side", function()
    assert(lua({ rate = 10, per = 600 }):try(6))
    expect.failure("busy", lua({ rate = 4, per = 600 }):try())
    assert.is_false(java "tryAcquire")
    assert(lua({ rate = 8, per = 600 }):try())
    assert.equal(1, java "availablePermits")
    java("setRate", "rate:OVERALL", "long:20", "duration:600000")
    assert.equal(20, lua():available())
  end)

  it("is deleted by either side", function()
    assert(lua({ rate = 1, per = 600 }):try())
    assert.is_true(java "delete")
    expect.failure("config", lua():try())
    assert.is_true(java("trySetRate", "rate:OVERALL", "long:1", "duration:600000"))
    assert.is_true(java "tryAcquire")
    assert.is_true(lua():delete())
    assert.is_false(java "isExists")
  end)

  it("gives config for a limit that Java keeps for each client", function()
    java("trySetRate", "rate:PER_CLIENT", "long:5", "duration:1000")
    expect.failure("config", lua({ rate = 5 }):try())
  end)

  -- As if the `count` oldest takes had been made an hour earlier.
  local function lapse(count)
    local takes = "{" .. sides.name .. "}:permits"
    for _, member in ipairs(sides.place:call("ZRANGE", takes, 0, count - 1)) do
      sides.place:call("ZINCRBY", takes, -3600000, member)
    end
  end

  local function grants()
    local count = 0
    while count < 1000 and lua():try() do
      count = count + 1
    end
    return count
  end

  it("works again after it has idled out, and left the count that availablePermits stored", function()
    local limiter = lua { rate = 5, per = 600 }
    assert(limiter:try() and limiter:try())
    lapse(1)
    assert.equal(4, java "availablePermits")
    assert.equal(-1, sides.place:call("PTTL", "{" .. sides.name .. "}:value"))
    sides.place:call("DEL", sides.name, "{" .. sides.name .. "}:permits")
    assert.equal(5, limiter:available())
    assert.is_true(limiter:try())
    assert.equal(4, grants())
  end)

  for _, sizes in ipairs { { 10 }, { 5, 5 }, { 6, 1, 1, 1, 1 }, { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1 } } do
    it("grants no more than the rate after Java's release, with takes of " .. table.concat(sizes, ", "), function()
      for _, size in ipairs(sizes) do
        assert(lua({ rate = 10, per = 600 }):try(size))
      end
      java("release", "long:5")
      -- Redisson 3 raises the count and leaves the takes, so it gives their permits back a second time as they lapse.
      assert.equal(IS_VERSION_3 and 0 or 5, grants())
      lapse(1)
      expect.between(1, IS_VERSION_3 and sizes[1] or 5, grants())
      lapse(100)
      assert.equal(10, lua():available())
      assert.equal(10, grants())
    end)
  end

  it("obeys each form of setRate and trySetRate, and shows Java its own figures", function()
    for rate, rest in ipairs {
      { "duration:600000" },
      { "duration:600000", "duration:900000" },
      { "long:600", "unit:SECONDS" },
    } do
      java "delete"
      assert.is_true(java("trySetRate", "rate:OVERALL", "long:" .. rate, rest[1], rest[2]))
      assert.equal(rate, grants())
      java("setRate", "rate:OVERALL", "long:" .. 2 * rate, rest[1], rest[2])
      assert.equal(2 * rate, grants())
    end
    assert(lua({ rate = 50, per = 60 }):try(2))
    assert.equal("50 in 60000", java "getConfig")
  end)

  it("counts each form of acquire and tryAcquire", function()
    assert(lua({ rate = 100, per = 600 }):try())
    java "acquire"
    for _, arguments in ipairs { { "ms:9" }, { "duration:9" }, { "long:3", "ms:9" }, { "long:4", "duration:9" } } do
      assert.is_true(java("tryAcquire", arguments[1], arguments[2]))
    end
    assert.equal(89, grants())
  end)

  if not IS_VERSION_3 then
    for _, case in ipairs { { "updateRate", 2, 50 }, { "setRate", 10, 10 }, { "updateRate", 300, 2 } } do
      local method, takes, size = case[1], case[2], case[3]
      it(("keeps to a lower rate after %s with keepState, over %d takes"):format(method, takes), function()
        local before, after = takes * size, math.floor(takes * size * 6 / 10)
        for _ = 1, takes do
          assert(lua({ rate = before, per = 600 }):try(size))
        end
        java(method, ("limit:%d,600000,true"):format(after))
        assert.equal(0, grants())
        lapse(math.floor(takes / 2))
        assert.equal(after - before / 2, grants())
        java(method, "limit:7,600000,false")
        assert.equal(7, grants())
      end)
    end
  end

  it("has met every method of RRateLimiter above", function()
    assert.equal("[]", java "uncalled")
  end)
end)
