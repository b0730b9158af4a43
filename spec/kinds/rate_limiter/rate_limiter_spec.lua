local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local random = require "spec.support.random"
local wait = require "spec.support.wait"

local KEYS = { "api", "{api}:permits", "{api}:value" }

describe("a rate limiter", function()
  local rig = fixture()
  local client

  before_each(function()
    client = rig.client()
  end)

  local function limiter(rate, per)
    return client:rate_limiter("api", { rate = rate, per = per })
  end

  local function keys()
    local found = rig.server:call("KEYS", "*")
    table.sort(found)
    return found
  end

  -- Stores a limiter as Java does. Each run is `{ seconds ago, permits of a take, takes }`.
  local function plant(rate, per, runs)
    local words = {}
    for i, run in ipairs(runs) do
      words[i] = ("%d %d %d"):format(run[1] * 1000, run[2], run[3] or 1)
    end
    local script = client:script [[
      local now, free, serial = redis.call("TIME")[1] * 1000, tonumber(ARGV[1]), 0
      redis.call("DEL", unpack(KEYS))
      redis.call("HSET", KEYS[1], "rate", ARGV[1], "interval", ARGV[2], "type", "0", "keepAliveTime", "0")
      for age, permits, takes in string.gmatch(ARGV[3], "(%d+) (%d+) (%d+)") do
        for _ = 1, takes do
          serial, free = serial + 1, free - permits
          local member = struct.pack("Bc0I", 16, string.format("%016d", serial), permits)
          redis.call("ZADD", KEYS[2], string.format("%d", now - age), member)
        end
      end
      return redis.call("SET", KEYS[3], string.format("%d", free))
    ]]
    assert(script(KEYS, { rate, per * 1000, table.concat(words, ",") }))
    return client:rate_limiter "api"
  end

  local function expect_retry_after(seconds, code, ...)
    expect.failure(code, ...)
    expect.between(seconds - 30, seconds + 0.01, select(4, ...))
  end

  it("grants the rate, all of a count or none, with no set-up", function()
    local api = limiter(5, 600)
    assert.equal(5, api:available())
    assert.same({}, keys())
    assert.is_true(api:try())
    assert.is_true(api:acquire(3))
    expect.failure("busy", api:try(2))
    assert.is_true(api:try(0))
    assert.equal(1, api:available())
    assert.is_true(rig.client():rate_limiter("api"):try())
    expect.failure("busy", api:try())
    assert.same(KEYS, keys())
    assert.is_true(api:delete())
    assert.is_false(api:delete())
    assert.equal(5, api:available())
  end)

  it("counts per second unless told otherwise, and writes large figures in full", function()
    assert(limiter(100000000):try())
    assert.same({ "100000000", "1000", "0" }, rig.server:call("HMGET", "api", "rate", "interval", "type"))
    assert(limiter(2147483647, 100000):try(2000000000))
    assert.equal("100000000", rig.server:call("HGET", "api", "interval"))
    assert.equal(147483646, limiter():available())
  end)

  it("never grants more than the rate in any window, to several processes", function()
    local function take_some(url)
      local api = assert(redlatch.new(url)):rate_limiter("api", { rate = 6, per = 0.25 })
      local spans = {}
      for i = 1, 10 do
        local asked_at = redlatch.now()
        assert(api:acquire { wait = 30 })
        spans[i] = { asked_at, redlatch.now() }
      end
      return spans
    end
    local grants = {}
    for _, taker in ipairs { rig.peer(take_some), rig.peer(take_some), rig.peer(take_some) } do
      for _, span in ipairs(taker:join()) do
        grants[#grants + 1] = span
      end
    end
    for _, first in ipairs(grants) do
      local inside = 0
      for _, other in ipairs(grants) do
        inside = inside + (other[1] >= first[1] and other[2] < first[1] + 0.249 and 1 or 0)
      end
      expect.between(0, 6, inside)
    end
  end)

  it("has a waiter sleep until a take lapses, without polling or subscribing", function()
    local api, started_at = limiter(1, 0.5), wait.now()
    assert(api:try())
    rig.server:call("CONFIG", "RESETSTAT")
    assert(api:acquire { wait = 10 })
    expect.between(0.499, 10, wait.now() - started_at)
    expect.between(1, 3, tonumber(rig.server:call("INFO", "commandstats"):match "cmdstat_time:calls=(%d+)"))
    assert.equal(0, rig.subscribers())
  end)

  it("says when enough permits will be free, with busy and with timeout", function()
    local api = plant(6, 1000, { { 900, 1 }, { 600, 2 }, { 300, 3 } })
    expect_retry_after(100, "busy", api:try())
    expect_retry_after(400, "busy", api:try(3))
    expect_retry_after(700, "timeout", api:acquire(4, { wait = 0.05 }))
    plant(500, 1000, { { 900, 1, 300 }, { 600, 1, 200 } })
    expect_retry_after(100, "busy", api:try(300))
    expect_retry_after(400, "busy", api:try(301))
  end)

  it("says so too for callers that wait behind another in the process", function()
    local api, queue, results = plant(1, 1000, { { 900, 1 } }), require("cqueues").new(), {}
    for i, seconds in ipairs { 0.4, 0.2, 0.2 } do
      queue:wrap(function()
        results[i] = { api:acquire { wait = seconds } }
      end)
    end
    assert(queue:loop())
    for _, result in ipairs(results) do
      expect_retry_after(100, "timeout", result[1], result[2], result[3], result[4])
    end
  end)

  it("agrees with a model on windows of lapsed and live takes", function()
    for seed = 1, 30 do
      local dice, runs, stored, live = random.new(seed), {}, 0, 0
      local largest = dice.pick { 1, 5 }
      for i = 1, dice.integer(1, 6) do
        runs[i] = { dice.pick { 100, 500, 1500, 2000 }, dice.integer(1, largest), dice.integer(1, 150) }
        stored = stored + runs[i][2] * runs[i][3]
        live = live + (runs[i][1] < 1000 and runs[i][2] * runs[i][3] or 0)
      end
      local rate = stored + dice.integer(0, 3)
      local api = plant(rate, 1000, runs)
      for _ = 1, 8 do
        local free = math.max(rate - live, 0)
        assert.equal(free, api:available(), "seed " .. seed)
        local wanted = math.max(1, math.min(rate, dice.pick { 1, free, free + 1, dice.integer(1, rate) }))
        assert.equal(wanted <= free or nil, (api:try(wanted)), "seed " .. seed)
        live = live + (wanted <= free and wanted or 0)
        if dice.chance(0.3) then
          rate = dice.integer(1, 2 * stored)
          api = limiter(rate, 1000)
        end
      end
    end
  end)

  it("removes a bounded number of lapsed takes in one call, and still grants their permits", function()
    local api = plant(5000, 1000, { { 2000, 1, 4999 }, { 100, 1 } })
    assert.equal(4999, api:available())
    assert.is_true(api:try(4999))
    expect.between(4900, 5000, rig.server:call("ZCARD", KEYS[2]))
    expect_retry_after(900, "busy", api:try())
  end)

  describe("whose figures change", function()
    it("keeps counting the takes in the window", function()
      assert(limiter(10, 600):try(6))
      assert.equal(14, limiter(20, 600):available())
      assert.equal(4, limiter():available())
      expect.failure("busy", limiter(4, 600):try())
      assert.equal(0, limiter():available())
      assert(limiter(8, 600):try())
      assert.equal(1, limiter():available())
    end)

    it("judges them by the new period", function()
      plant(3, 1000, { { 500, 2 }, { 50, 1 } })
      expect.failure("busy", limiter(3, 1000):try())
      assert(limiter(3, 200):try(2))
      expect.failure("busy", limiter():try())
    end)

    it("keeps its keys for a longer period, even after a refusal", function()
      assert(limiter(1, 60):try())
      expect.failure("busy", limiter(1, 600):try())
      for _, key in ipairs(KEYS) do
        expect.between(570, 602, rig.server:call("TTL", key))
      end
    end)
  end)

  describe("with several windows", function()
    -- As if every take had been made, and every window used, so many seconds earlier.
    local function pass(seconds)
      for _, member in ipairs(rig.server:call("ZRANGE", KEYS[2], 0, -1)) do
        rig.server:call("ZINCRBY", KEYS[2], -seconds * 1000, member)
      end
      local windows = rig.server:call("HGET", "api", "redlatch_windows")
      windows = (type(windows) == "string" and windows or ""):gsub(":(%d+)", function(its_end)
        return (":%.0f"):format(its_end - seconds * 1000)
      end)
      rig.server:call("HSET", "api", "redlatch_windows", windows)
    end

    it("does not let the shorter free what the longer has counted", function()
      local burst, sustained, passed = limiter(50, 0.03), limiter(4, 600), 0
      for _ = 1, 12 do
        passed = passed + (sustained:try() and 1 or 0)
        pass(1)
        assert(burst:try())
      end
      assert.equal(2, passed)
    end)

    it("forgets takes again once the longer is out of use", function()
      assert(limiter(4, 600):try())
      assert(limiter(50, 10):try())
      pass(601)
      assert(limiter(50, 10):try())
      pass(11)
      assert(limiter(50, 10):try())
      assert.equal(1, rig.server:call("ZCARD", KEYS[2]))
    end)

    it("keeps a short list of them, however many there are", function()
      for per = 600, 550, -1 do
        assert(limiter(100, per):try())
      end
      assert.equal(4, select(2, rig.server:call("HGET", "api", "redlatch_windows"):gsub(":", "")))
    end)

    it("judges each call by its own figures, as a model does", function()
      local FIGURES = { { 4, 105 }, { 9, 305 }, { 20, 1005 } }
      for seed = 1, 8 do
        rig.server:call "FLUSHALL"
        local dice, now, takes, last_call = random.new(seed), 0, {}, {}
        for step = 1, 60 do
          local figures, wanted, used = dice.pick(FIGURES), dice.integer(1, seed % 2 * 3 + 1), 0
          for _, take in ipairs(takes) do
            used = used + (take.at > now - figures[2] and take.permits or 0)
          end
          local granted = limiter(figures[1], figures[2]):try(wanted)
          -- A window that was out of use may find that takes have been forgotten.
          if
            used + wanted <= figures[1]
            or last_call[figures]
              and last_call[figures].since <= math.max(now - figures[2], 0)
              and now - last_call[figures].at < figures[2]
          then
            assert.equal(used + wanted <= figures[1] or nil, granted, ("seed %d, step %d"):format(seed, step))
          end
          local last = last_call[figures]
          last_call[figures] = { at = now, since = last and now - last.at < figures[2] and last.since or now }
          takes[#takes + 1] = granted and { at = now, permits = wanted } or nil
          local span = step > 6 and dice.pick { 0, 20, 60 } or 0
          pass(span)
          now = now + span
        end
      end
    end)
  end)

  for title, small in pairs { ["a smaller count"] = { 1000, 1 }, ["a shorter window"] = { 0.3, 10 } } do
    it("does not keep a waiter for " .. title .. " behind one that must wait long", function()
      assert(limiter(10, 1000):try(1) and limiter(10, 1000):try(9))
      rig.server:call("ZINCRBY", KEYS[2], -999700, rig.server:call("ZRANGE", KEYS[2], 0, 0)[1])
      local queue, granted = require("cqueues").new(), nil
      queue:wrap(function()
        expect.failure("timeout", limiter(10, 1000):acquire(10, { wait = 1.2 }))
      end)
      queue:wrap(function()
        require("cqueues").sleep(0.02)
        granted = limiter(10, small[1]):acquire(small[2], { wait = 1 })
      end)
      assert(queue:loop())
      assert.is_true(granted)
    end)
  end

  it("sweeps a large window of mixed counts in slices", function()
    local api = plant(9000, 1000, { { 2000, 2, 1500 }, { 100, 3, 2000 } })
    expect.failure("busy", api:try(3001))
    assert.is_true(api:try(3000))
  end)

  it("leaves nothing behind once it is idle", function()
    assert(limiter(5, 0.05):try())
    wait.for_(function()
      return #keys() == 0
    end)
    expect.contains("no stored figures", expect.failure("config", limiter():try()))
  end)

  it("gives no expiry to a configuration that has none, and follows one that Java set", function()
    plant(5, 60, {})
    assert(limiter(6, 60):try())
    for _, key in ipairs(KEYS) do
      assert.equal(-1, rig.server:call("TTL", key))
    end
    rig.server:call("EXPIRE", "api", 900)
    assert(limiter():try())
    for _, key in ipairs(KEYS) do
      expect.between(870, 901, rig.server:call("TTL", key))
    end
  end)

  for _, key in ipairs { KEYS[1], KEYS[3] } do
    it("counts the takes again if " .. key .. " is evicted", function()
      assert(limiter(5, 600):try(3))
      rig.server:call("DEL", key)
      expect.failure("busy", limiter(5, 600):try(3))
      assert(limiter(5, 600):try(2))
      assert.equal(0, limiter():available())
    end)
  end

  it("gives config, without waiting, for what can never be granted", function()
    expect.failure("config", limiter():available())
    expect.failure("config", limiter():acquire())
    expect.contains("6 permits", expect.failure("config", limiter(5):acquire(6)))
    assert.same({}, keys())
    plant(5, 60, {})
    rig.server:call("HSET", "api", "type", "1")
    expect.contains("PER_CLIENT", expect.failure("config", limiter(5):acquire()))
    assert.equal("1", rig.server:call("HGET", "api", "type"))
  end)

  it("leaves a lock or a stock of the same name alone", function()
    assert(client:lock("api"):try())
    assert(client:stock("lamps"):init(3))
    for _, name in ipairs { "api", "lamps" } do
      local before, mistaken = rig.server:call("HGETALL", name), client:rate_limiter(name, { rate = 5 })
      for _, method in ipairs { "try", "acquire", "available", "delete" } do
        expect.contains("not a rate limiter", expect.failure("redis", mistaken[method](mistaken)))
      end
      assert.same(before, rig.server:call("HGETALL", name))
    end
  end)

  it("leaves other data alone that has the name of one of its keys", function()
    for _, command in ipairs { { "SET", KEYS[3], "text" }, { "ZADD", KEYS[2], 1, "text" } } do
      rig.server:call(command[1], command[2], command[3], (table.unpack or unpack)(command, 4))
      local before = rig.server:call("DUMP", command[2])
      expect.contains("other data", expect.failure("redis", limiter(5):try()))
      assert.is_false(limiter(5):delete())
      assert.equal(before, rig.server:call("DUMP", command[2]))
      rig.server:call "FLUSHALL"
    end
  end)

  it("refuses a name that would share its window with another", function()
    assert(limiter(1, 600):try())
    local twin = client:rate_limiter("{api}", { rate = 9, per = 600 })
    expect.contains("braces", expect.failure("config", twin:try()))
    assert.is_false(twin:delete())
    expect.failure("busy", limiter():try())
    assert(limiter():delete())
    assert(twin:try())
  end)

  it("waits one period at most after Redis's clock has stepped back", function()
    local api = limiter(3, 0.2)
    plant(3, 0.2, { { 0, 1, 3 } })
    for _, member in ipairs(rig.server:call("ZRANGE", KEYS[2], 0, -1)) do
      rig.server:call("ZINCRBY", KEYS[2], 3600000, member)
    end
    expect.between(0.1, 0.21, (select(4, api:try())))
    assert(api:acquire(3, { wait = 10 }))
  end)

  it("grants nothing when Redis's memory is full, and can be deleted", function()
    local api = rig.client({ io_timeout = 0.5 }):rate_limiter("api", { rate = 5, per = 600 })
    assert(api:try())
    rig.server:call("CONFIG", "SET", "maxmemory", 1)
    expect.contains("OOM", expect.failure("redis", api:try()))
    assert.equal(4, api:available())
    assert.is_true(api:delete())
  end)

  it("raises for figures that make no sense", function()
    for text, figures in pairs {
      ["rate must"] = { rate = 0 },
      ["1.5"] = { rate = 1.5 },
      ["per must"] = { rate = 5, per = 0 },
      ["per needs rate"] = { per = 60 },
      ["lease"] = { rate = 5, lease = 1 },
    } do
      expect.raises(text, function()
        client:rate_limiter("api", figures)
      end)
    end
  end)
end)
