local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local redlatch = require "redlatch"

describe("observe", function()
  local rig = fixture()
  local client, events

  before_each(function()
    events = {}
    client = rig.client {
      prefix = "shop:",
      observe = function(event)
        event.thread = coroutine.running()
        events[#events + 1] = event
      end,
    }
  end)

  local function expect_events(...)
    local seen = {}
    for i, event in ipairs(events) do
      seen[i] = table.concat({ event.kind, event.name, event.method, event.code }, " ")
      expect.between(0, 60, event.seconds)
    end
    events = {}
    assert.same({ ... }, seen)
  end

  it("is told of each call of a handle and its holds, and of none that stays in the process", function()
    local lock = client:lock "job"
    local hold = assert(lock:try()):detach()
    expect.failure("busy", lock:try { owner = "another" })
    assert(hold:valid() and lock:hold_count() == 1 and client:stats() and client:id())
    assert.same({ "held" }, { hold:state() })
    assert(hold:call("SET", "a", 1) and hold:script "return 1"() and hold:release())
    assert.is_false(lock:is_locked())
    expect_events(
      "lock job try",
      "lock job try busy",
      "lock job call",
      "lock job script",
      "lock job release",
      "lock job is_locked"
    )
  end)

  it("names the command of a client's own call, and leaves the results as they are", function()
    assert.same({ redlatch.null }, { client:call("get", "missing") })
    expect.failure("redis", client:call("INCRBY", "a", "x"))
    assert.equal(1, client:script "return 1"())
    local limiter = client:rate_limiter("api", { rate = 1, per = 600 })
    assert(limiter:try())
    assert.equal(4, select("#", limiter:try()))
    expect_events(
      "client GET call",
      "client INCRBY call redis",
      "client  script",
      "rate_limiter api try",
      "rate_limiter api try busy"
    )
  end)

  it("follows sides, groups and iterators", function()
    local lamps, bulbs = client:stock "lamps", client:stock "bulbs"
    assert(lamps:init(1) and bulbs:init(1))
    events = {}
    assert(client:rwlock("doc"):reader():try())
    assert(redlatch.multi_lock({ client:lock "a", client:fair_lock "b" }):try()):release()
    assert(redlatch.cart({ { lamps } }):buy { order = "o" })
    for order in lamps:orders() do
      assert.equal("o", order.id)
    end
    expect_events(
      "rwlock doc try",
      "multi_lock a,b try",
      "multi_lock a,b release",
      "cart lamps buy",
      "stock lamps orders"
    )
  end)

  it("is told of an iterator that fails, or is left early", function()
    local lamps = client:stock "lamps"
    local function walk()
      local _ = lamps:orders()()
    end
    assert.matches("^[^:]*observe_spec%.lua:%d+:", expect.raises("no_stock", walk))
    assert(lamps:init(1) and lamps:buy { order = "o" })
    walk()
    expect_events("stock lamps orders no_stock", "stock lamps init", "stock lamps buy", "stock lamps orders")
  end)

  it("tells the time in a function from the rest, and a lost hold or a raise from a success", function()
    local lock = client:lock "job"
    local results = {
      lock:with(5, function(hold, first, none, last)
        redlatch.sleep(0.05)
        return first, none, last, hold:call "PING"
      end, print, nil, 3),
    }
    assert.same({ true, print, nil, 3, "PONG" }, results)
    expect.between(0.05, events[2].seconds, events[2].held)
    assert.is_false((lock:with(function()
      rig.server:call("DEL", "shop:job")
    end)))
    local raised = {}
    assert.equal(
      raised,
      select(
        2,
        pcall(lock.with, lock, function()
          error(raised)
        end)
      )
    )
    assert(lock:update("key", tostring))
    assert.same({ "v", true }, { client:once("page"):run(function()
      return "v"
    end) })
    expect_events(
      "lock job call",
      "lock job with",
      "lock job with lost",
      "lock job with failed",
      "lock job update",
      "once page run"
    )
  end)

  it("runs in the caller's coroutine, and is not told of another client's calls", function()
    local thread = coroutine.create(function()
      assert(rig.client():lock("other"):try() and client:call "PING")
    end)
    assert(coroutine.resume(thread))
    assert.same({ 1, thread }, { #events, events[1].thread })
  end)

  it("changes no result by raising or yielding, and is not told of its own calls", function()
    local calls, own = 0, nil
    for _, misdeed in ipairs {
      error,
      coroutine.yield,
      function()
        own:call "PING"
      end,
    } do
      own = rig.client {
        observe = function()
          calls = calls + 1
          misdeed()
        end,
      }
      assert.equal("PONG", coroutine.wrap(own.call)(own, "PING"))
    end
    assert.equal(3, calls)
  end)

  it("lets a client be collected that its observer refers to", function()
    local kept = setmetatable({}, { __mode = "k" })
    coroutine.wrap(function()
      local own
      local function observer()
        return own
      end
      own = assert(redlatch.new { url = rig.server.url, observe = observer })
      kept[observer] = assert(own:call "PING")
    end)()
    local jit = rawget(_G, "jit")
    if jit then
      jit.flush() -- a trace may have the observer as a constant
    end
    for _ = 1, 4 do
      collectgarbage()
    end
    assert.is_nil(next(kept))
  end)

  it("must be a function, and leaves mistakes pointing at their line", function()
    for text, mistake in pairs {
      ["observe must be a function"] = function()
        local _ = redlatch.new { observe = "log" }
      end,
      ["name must be"] = function()
        local _ = client:lock()
      end,
      ["wait must be"] = function()
        local _ = client:lock("job"):with(-1, print)
      end,
      ["count"] = function()
        local _ = client:semaphore("seats"):init(-1)
      end,
      ["fn must return"] = function()
        local _ = client:once("page"):run(function()
          return {}
        end)
      end,
      ["locks must list"] = function()
        local _ = redlatch.multi_lock {}
      end,
    } do
      assert.matches("^[^:]*observe_spec%.lua:%d+:", expect.raises(text, mistake))
    end
    expect_events()
  end)

  it("leaves the methods as they are in a program that does not ask for it", function()
    local status, output = require("spec.support.process")
      .lua(
        [[
      local redlatch = require "redlatch"
      local client = assert(redlatch.new(...))
      local function source() return debug.getinfo(client:lock("job").try, "S").source:match "(%a+)%.lua" end
      print(source(), redlatch.new { observe = print } and source())
    ]],
        { args = { rig.server.url } }
      )
      :wait()
    assert.same({ 0, "methods\tobserve\n" }, { status, output })
  end)
end)
