local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local wait = require "spec.support.wait"

describe("subscriptions that come and go", function()
  local rig = fixture()

  local function await_no_channels()
    wait.for_(function()
      return #rig.server:call("PUBSUB", "CHANNELS") == 0
    end, 20, "every channel to be unsubscribed")
  end

  it("on 500 names use few connections, leave no channel and spoil no name", function()
    local holder, client = rig.client { lease = 300 }, rig.client()
    for i = 1, 500 do
      assert(holder:lock("job:" .. i):try())
    end
    local connections = rig.server:info "total_connections_received"
    for i = 1, 500 do
      expect.failure("timeout", client:lock("job:" .. i):acquire(0.002))
      expect.failure("timeout", client:lock("job:1"):acquire(0.0005))
      expect.failure("timeout", client:semaphore("seats:" .. i):acquire { wait = 0.001 })
    end
    expect.between(1, 4, rig.server:info "total_connections_received" - connections)
    await_no_channels()

    local releaser = rig.peer(function(url)
      local its_client = redlatch.new(url)
      wait.for_(function()
        return #its_client:call("PUBSUB", "CHANNELS") > 0
      end, 20)
      redlatch.sleep(0.1)
      return redlatch.now(), assert(its_client:lock("job:1"):force_release())
    end)
    assert(client:lock("job:1"):acquire(30))
    local granted_at, freed_at = wait.now(), releaser:join()
    expect.between(freed_at, freed_at + 1, granted_at)
  end)

  it("under contention with short waits give grants or timeouts and nothing else", function()
    local workers, grants = {}, 0
    for seed = 1, 6 do
      workers[seed] = rig.peer(function(url, its_seed)
        local client, its_grants = redlatch.new(url), 0
        math.randomseed(its_seed)
        for _ = 1, 200 do
          local name = "job:" .. math.random(3)
          local ok, message, code = client:lock(name):with(math.random() * 0.005, function()
            expect.equal(1, client:call("INCR", name .. ":inside"))
            redlatch.sleep(0.001)
            assert(client:call("DECR", name .. ":inside") and client:call("INCR", "grants"))
          end)
          assert(ok or code == "timeout", message)
          its_grants = its_grants + (ok and 1 or 0)
        end
        say(its_grants)
        hear()
      end, seed)
    end
    for _, worker in ipairs(workers) do
      grants = grants + worker:hear(60)
    end
    assert.equal(tostring(grants), rig.server:call("GET", "grants"))
    assert.equal(0, rig.server:call("EXISTS", "job:1", "job:2", "job:3"))
    await_no_channels()
  end)
end)
