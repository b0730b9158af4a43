local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local peer = require "spec.support.peer"
local relays = require "spec.support.relay"
local wait = require "spec.support.wait"

local ENDLESS = 1000000

local MALFORMED = {
  ["another protocol"] = "HTTP/1.1 400 Bad Request\r\n\r\n",
  ["binary noise"] = "\0\255\1\r\n",
  ["a length that is no number"] = "$abc\r\n",
  ["a negative length"] = "$-7\r\n",
  ["an integer past 64 bits"] = ":99999999999999999999999\r\n",
  ["an array past the size limit"] = "*2000000000\r\n",
  ["endless nesting"] = ("*1\r\n"):rep(100000) .. ":1\r\n",
}

local MISSHAPEN =
  { "+OK\r\n", "$3\r\nabc\r\n", "*0\r\n", "*1\r\n*0\r\n", "*4\r\n$-1\r\n$-1\r\n$-1\r\n$-1\r\n", "-\r\n" }

describe("a bad reply", function()
  local rig = fixture()

  for name, reply in pairs(MALFORMED) do
    it("of " .. name .. " gives an error and a new link", function()
      local client, relay = rig.relayed_client { io_timeout = 10 }
      assert(client:call "PING")
      relay:answer { match = "GET", reply = reply }
      local seconds, result, _, code = wait.timed(client.call, client, "GET", "key")
      assert.is_nil(result)
      assert.is_true(code == "redis" or code == "unknown", code)
      expect.between(0, 5, seconds)
      assert.equal("PONG", client:call "PING")
      assert.equal(2, relay:stats().accepted)
    end)
  end

  it("that promises more than it sends ends at the deadline", function()
    local client, relay = rig.relayed_client { io_timeout = 0.5 }
    relay:answer { match = "GET", reply = "$9000000000\r\nabc" }
    expect.failure("unknown", client:call("GET", "key"))
    assert.equal("PONG", client:call "PING")
  end)

  it("of more than 64 MiB gives an error that names the limit #heavy", function()
    local client = rig.client { io_timeout = 20 }
    rig.server:call("SETRANGE", "large", 65 * 1024 * 1024, "x")
    local result, message = client:call("GET", "large")
    assert.is_true(result == nil)
    expect.contains("64 MiB", message)
    assert.equal("PONG", client:call "PING")
  end)

  it("of the wrong shape is an error for every operation, never a grant or a refusal", function()
    local accepted = {}
    for _, reply in ipairs(MISSHAPEN) do
      local client, relay = rig.relayed_client { io_timeout = 2 }
      assert(client:call "PING")
      relay:answer { match = "job", reply = reply, times = ENDLESS }
      for handle, methods in pairs {
        [client:lock("job", { fenced = true })] = "try is_locked inspect force_release",
        [client:fair_lock "job"] = "try",
        [client:rwlock("job"):reader()] = "try",
        [client:semaphore "job"] = "try release available drain",
        [client:expirable_semaphore "job"] = "try capacity",
        [client:latch "job"] = "count_down count",
        [client:stock "job"] = "counts",
      } do
        for method in methods:gmatch "%S+" do
          local result, _, code = handle[method](handle)
          if result ~= nil or code ~= "redis" then
            accepted[#accepted + 1] = ("%s: %s took %s"):format(handle, method, (reply:gsub("\r\n", " ")))
          end
        end
      end
      relay:heal()
    end
    assert.equal("", table.concat(accepted, "\n"))
  end)

  it("to a renewal does not prolong the hold", function()
    local holds = {}
    for i, reply in ipairs(MISSHAPEN) do
      local client, relay = rig.relayed_client()
      holds[i] = assert(client:lock("job:" .. i):try { lease = 1.2 })
      relay:answer { match = "job", reply = reply, times = ENDLESS }
    end
    for i, hold in ipairs(holds) do
      rig.await_removal("job:" .. i)
      assert.is_false(hold:valid())
    end
  end)

  it("while connecting gives an error", function()
    for _, reply in ipairs { MALFORMED["another protocol"], "*1\r\n*0\r\n", "*2\r\n$1\r\nx\r\n$1\r\ny\r\n" } do
      local client, relay = rig.relayed_client { io_timeout = 0.3 }
      relay:answer { reply = reply, times = ENDLESS }
      local hold, _, code = client:lock("job"):try()
      assert.is_nil(hold)
      assert.is_true(code == "unavailable" or code == "redis", code)
      relay:heal()
    end
  end)

  it("to a subscription does not strand the waiter", function()
    local relay, seats = relays.start(rig.server.port), rig.client():semaphore "seats"
    local replies = { MALFORMED["binary noise"], "*3\r\n$7\r\nmessage\r\n:1\r\n*0\r\n*1\r\n$7\r\nmessage\r\n!\r\n" }
    for _, reply in ipairs(replies) do
      relay:answer { match = "SUBSCRIBE", reply = reply }
    end
    local waiter = peer.start(function(url)
      return redlatch.new(url):semaphore("seats"):acquire { wait = 30 }
    end, relay.url)
    rig.await_subscribers(1)
    assert.equal(#replies, relay:stats().fired)
    assert(seats:release())
    assert.is_true(waiter:join())
  end)
end)
