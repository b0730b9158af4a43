local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local in_loop = require "spec.hosts.luv_loop"
local operations = require "spec.hosts.operations"
local process = require "spec.support.process"
local redlatch = require "redlatch"
local servers = require "spec.hosts.servers"
local uv = require "luv"
local wait = require "spec.support.wait"

describe("under luv", function()
  local rig = fixture()
  local server, client

  before_each(function()
    server, client = rig.server, rig.client()
  end)

  it("one client yields in a coroutine and blocks outside the loop", function()
    local previous = redlatch.use_host(require "redlatch.luv")
    for round = 1, 2 do
      assert.equal("blocking", client:stats().host)
      assert.equal(2 * round - 1, client:call("INCR", "count"))
      in_loop(function()
        expect.equal("luv", client:stats().host)
        expect.equal(2 * round, client:call("INCR", "count"))
      end)
    end
    redlatch.use_host(previous)
  end)

  it("every operation of every primitive yields", function()
    local urls, problems = servers.start_three(0.08), nil
    in_loop(function(spawn)
      problems = operations.find_blocking(urls, "luv", spawn)
    end)
    assert.same({}, problems)
  end)

  it("the loop ends once a closed coroutine's wait has been collected", function()
    local previous = redlatch.use_host(require "redlatch.luv")
    local rival = assert(rig.client():lock("job"):try())
    local thread = coroutine.create(function()
      client:lock("job"):acquire()
    end)
    assert(coroutine.resume(thread))
    local close, late = rawget(coroutine, "close"), false
    if close then
      close(thread)
      collectgarbage()
      collectgarbage()
    else -- before Lua 5.4 only its grant can end it
      rival:release()
    end
    local guard = uv.new_timer()
    guard:start(20000, 0, function()
      late = true
      uv.stop()
    end)
    guard:unref()
    uv.run()
    guard:close()
    redlatch.use_host(previous)
    assert.is_false(late)
  end)

  it("redlatch.sleep yields, and lasts as long as it should", function()
    local woken = {}
    in_loop(function(spawn)
      for _, seconds in ipairs { 0.6, 0.01, 0.3 } do
        spawn(function()
          local began = redlatch.now()
          redlatch.sleep(seconds)
          expect.between(seconds, math.huge, redlatch.now() - began)
          woken[#woken + 1] = seconds
        end)
      end
    end)
    assert.same({ 0.01, 0.3, 0.6 }, woken)
  end)

  it("a call in a callback is refused, and release still works there", function()
    in_loop(function()
      local hold, timer, outcomes = assert(client:lock("job"):try()), uv.new_timer(), nil
      timer:start(0, 0, function()
        timer:close()
        outcomes = { call = { client:call("INCR", "count") }, sleep = { redlatch.sleep(1) }, release = hold:release() }
      end)
      assert(client:lock("job"):with({ wait = 10, owner = "another" }, function() end))
      expect.contains("luv cannot yield here", outcomes.call[2])
      expect.equal("cannot_yield", outcomes.call[3])
      expect.equal("cannot_yield", outcomes.sleep[3])
      expect.equal(true, outcomes.release)
      expect.equal(1, client:call("INCR", "count"))
    end)
  end)

  it("a waiter that the program resumes goes on waiting", function()
    in_loop(function(spawn)
      local hold, waiter, granted = assert(client:lock("job"):try()), nil, false
      spawn(function()
        waiter = coroutine.running()
        granted = assert(client:lock("job"):with(10, function() end))
      end)
      assert(coroutine.resume(waiter))
      expect.equal(false, granted)
      assert(hold:release())
      wait.yielding(function()
        return granted
      end)
    end)
  end)

  it("an error in a resumed coroutine ends the program, with its message", function()
    local status, output = process
      .lua(
        [[
        local redlatch = require "redlatch"
        redlatch.use_host(require "redlatch.luv")
        coroutine.wrap(function()
          assert(redlatch.new(os.getenv "URL"):call("PING"))
          error("the job failed")
        end)()
        require("luv").run()]],
        { env = { URL = server.url } }
      )
      :wait()
    assert.not_equal(0, status)
    expect.contains("the job failed", output)
  end)
end)
