-- How holds end where two features and a rare moment meet.
local expect = require "spec.support.expect"
local scene = require "spec.sim.scene"

local function connected(world, options)
  local process = world:process()
  local client = process:client(options)
  assert(client:call "PING")
  return client, process
end

--- Calls `fn(connection)` when the next request that contains `text` is sent.
local function on_request(process, text, fn)
  process.network:trap(function(connection, request)
    return request:find(text, 1, true) and (fn(connection) or true)
  end)
end

local function add_one(value)
  return (value or 0) + 1
end

describe("a hold", function()
  it(
    "that a late copy won does not come back once it is lost",
    scene(function(world)
      local late, process = connected(world, { io_timeout = 6 })
      local other = connected(world)
      local lock = late:lock("job", { fenced = true })
      assert(assert(lock:try()):release())
      local first = assert(other:lock("job"):try { lease = 2.5, renew = false })
      local deliver
      on_request(process, "job", function(connection)
        deliver = connection.up:hold()
      end)
      local hold
      local waiting = process:spawn(function()
        hold = process:keep(assert(lock:acquire()))
      end)
      world:sleep(2.3)
      assert.equal(1, other:lock("job"):inspect().waiters)
      assert.is_true(first:valid())
      world:redis("DEL", "job")
      local mute = process.network:connections()[1].down:hold()
      deliver()
      waiting:join()
      mute()
      world:redis("DEL", "job") -- as a takeover would
      assert(assert(other:lock("job", { fenced = true }):try()):release())
      expect.failure("lost", hold:call("SET", "data", "stale"))
    end)
  )

  it(
    "is not exported while its owner asks to read",
    scene(function(world)
      local client, process = connected(world)
      local rw = client:rwlock("book", { owner = "us" })
      local writing = assert(rw:writer():try())
      local reading = process:spawn(function()
        assert(assert(rw:reader():try()):release())
      end)
      process.network.extra.reply = 0.1
      world:sleep(0.05)
      expect.failure("config", writing:export(60))
      reading:join()
      assert(writing:export(60))
    end)
  )

  it(
    "that is resumed waits for a caller that comes late",
    scene(function(world)
      local client, process = connected(world)
      local lock = client:lock "job"
      local ticket = assert(assert(lock:try()):export(60))
      on_request(process, "job", function()
        world:after(0, function()
          world:after(45, process:stall())
        end)
      end)
      assert.is_true(assert(lock:resume(ticket)):valid())
    end)
  )

  it(
    "is lost for with, and for state, when its export finds it gone",
    scene(function(world)
      local lock, seen = connected(world):lock "job", nil
      local ok, _, code = lock:with(function(hold)
        assert(connected(world):lock("job"):force_release())
        expect.failure("lost", hold:export(60))
        seen = hold
      end)
      assert.same({ false, "lost", "lost" }, { ok, code, (seen:state()) })
    end)
  )

  it(
    "has lasted for with, when another coroutine's commit ends it",
    scene(function(world)
      local client, process = connected(world)
      assert(assert(client:lock("job"):try()):commit("INCR", "count"))
      assert.is_true(client:lock("job"):with(function(hold)
        process.network.extra.reply = 0.1
        process:spawn(function()
          assert(hold:commit("INCR", "count"))
        end)
        world:sleep(0.01)
      end))
      assert.equal("2", world:redis("GET", "count"))
    end)
  )

  it(
    "has lasted, when its commit ran in time and is answered after the lease",
    scene(function(world)
      local client, process = connected(world, { lease = 1 })
      assert(assert(client:lock("job"):try()):commit("INCR", "count"))
      assert.is_true(client:lock("job"):with(function(hold)
        process.network.extra.reply = 2
        assert.equal(2, hold:commit("INCR", "count"))
        assert.equal("released", (hold:state()))
      end))
    end)
  )

  it(
    "has not lasted for with, when a close took it back before its function released it",
    scene(function(world)
      local client = connected(world)
      local ok, _, code = client:lock("job"):with(function(hold)
        client:close()
        assert(hold:release())
      end)
      assert.same({ false, "lost" }, { ok, code })
    end)
  )

  for _, method in ipairs { "call", "commit" } do
    it(
      "that is gone gives lost to " .. method .. ", though its replica is gone too",
      scene(function(world)
        world:server().replicas = 1
        local hold = assert(connected(world, { replicas = 1 }):lock("job"):try())
        world:server().replicas = 0
        world:redis("DEL", "job")
        expect.failure("lost", hold[method](hold, "SET", "data", 1))
        assert.equal("lost", (hold:state()))
      end)
    )
  end

  it(
    "that was taken over is lost for an inner with too",
    scene(function(world)
      local client, process = connected(world, { takeover = 0.3 })
      local lock, rival = client:lock "job", connected(world):lock "job"
      assert(lock:try())
      local ok, _, code = lock:with(function()
        local heal = process.network:partition()
        for _, connection in ipairs(process.network:connections()) do
          connection:close_at_server "reset"
        end
        assert(rival:acquire(5))
        world:after(0.1, heal)
      end)
      assert.same({ false, "lost" }, { ok, code })
    end)
  )
end)

describe("an update", function()
  it(
    "gets the outcome of its write, when the client is closed meanwhile",
    scene(function(world)
      local client, process = connected(world)
      local lock = client:lock "job"
      assert(assert(lock:try()):release())
      assert(lock:update("count", add_one))
      on_request(process, "KEEPTTL", function(connection)
        world:after(0.1, connection.down:hold())
        process:spawn(function()
          client:close()
        end)
      end)
      assert.is_true(lock:update("count", add_one))
      assert.equal("2", world:redis("GET", "count"))
    end)
  )

  it(
    "does not bring back a key that has expired since the read",
    scene(function(world)
      local client, process = connected(world)
      world:redis("SET", "count", 1, "PX", 500)
      on_request(process, "KEEPTTL", function(connection)
        world:after(0.6, connection.up:hold())
      end)
      assert.is_true(client:lock("job"):update("count", add_one))
      assert.equal(0, world:redis("EXISTS", "count"))
    end)
  )

  it(
    "with every runs its function in the period that it has spent",
    scene(function(world)
      local client, process = connected(world)
      on_request(process, "\r\nGET\r\n", function()
        world:after(0, function()
          world:after(0.7, process:stall())
        end)
      end)
      assert.is_true(client:lock("job", { every = 365 * 86400 }):update(5, "count", add_one))
      assert.equal("1", world:redis("GET", "count"))
    end)
  )

  it(
    "without a limit outlasts a connection that drops during the read",
    scene(function(world)
      local client, process = connected(world)
      on_request(process, "\r\nGET\r\n", function(connection)
        world:after(0, connection.reset, connection)
      end)
      local callers = {}
      for i = 1, 50 do
        callers[i] = process:spawn(function()
          assert(client:lock("job"):update("count", add_one))
        end)
      end
      for _, caller in ipairs(callers) do
        caller:join()
      end
      assert.equal("50", world:redis("GET", "count"))
    end)
  )
end)

describe("a commit inside once:run", function()
  local REPLIES = {
    { "7", "INCRBY", "booked", 7 },
    { "OK", "SET", "booked", 7 },
    { "", "GETSET", "booked", 7 },
  }
  for _, case in ipairs(REPLIES) do
    it(
      "keeps the reply of " .. case[2] .. " as the value, whatever follows",
      scene(function(world)
        local once = connected(world):once("payment", { keep = 600 })
        local function book(hold)
          assert(hold:commit(table.unpack(case, 2)))
          assert.equal(case[1], once:get())
          return "ignored"
        end
        assert.same({ case[1], true }, { once:run(book) })
        assert.same({ case[1], false }, { once:run(book) })
        assert.equal("7", world:redis("GET", "booked"))
        world:sleep(600.1)
        expect.failure("absent", once:get())
      end)
    )
  end

  it(
    "gives the run its doubt when the reply is lost",
    scene(function(world)
      local client, process = connected(world)
      local function book(hold)
        hold:commit("INCR", "booked")
        return "ignored"
      end
      assert(client:once("first"):run(book))
      on_request(process, "booked", function(connection)
        connection.down:hold()
      end)
      expect.failure("unknown", client:once("second"):run(book))
      assert.same({ "2", false }, { client:once("second"):run(book) })
    end)
  )
end)

it(
  "a shorter every does not free the period of a longer one",
  scene(function(world)
    local client = connected(world)
    local offset = math.floor(world:server():now()) % 3600
    local hourly = client:lock("job", { every = 3600, offset = offset })
    assert(assert(hourly:try()):release())
    assert(assert(client:lock("job", { every = 1 }):acquire(5)):release())
    world:sleep(600)
    expect.failure("busy", hourly:try())
  end)
)
