local cqueues = require "cqueues"
local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local redlatch = require "redlatch"
local replication = require "spec.support.replication"
local wait = require "spec.support.wait"

describe("a change that is still waiting for its replica", function()
  local rig = fixture()

  it("is unknown, not unavailable, if the link goes silent", function()
    replication.start_replica(rig.server)
    replication.await(rig.server, 1)
    local client, relay = rig.relayed_client { replicas = 1, io_timeout = 2 }
    local stock = client:stock "stock"
    assert(stock:init(5) and stock:buy { order = "first" })
    relay:refuse()
    relay:hold_request { match = "WAIT" }
    expect.failure("unknown", stock:buy { order = "second" })
    assert.equal(2, rig.client():stock("stock"):counts().sold)
  end)

  -- With no replica to confirm it, the grant stays in Redis until the client closes.
  local function close_during_grant(maker, is_granted)
    local client, controller = rig.client { replicas = 1, io_timeout = 20, lease = 300 }, cqueues.new()
    controller:wrap(function()
      expect.failure("closed", client[maker](client, "job"):try())
    end)
    controller:wrap(function()
      repeat
        redlatch.sleep(0.01)
      until is_granted() and rig.server:info "blocked_clients" == 1
      client:close()
    end)
    assert(controller:loop(30))
    assert.is_true(controller:empty())
    wait.for_(function()
      return not is_granted()
    end, 10, "the grant to be undone")
  end

  it("is undone when a lock's caller is cancelled", function()
    close_during_grant("lock", function()
      return rig.server:call("EXISTS", "job") == 1
    end)
  end)

  it("is undone when a semaphore's caller is cancelled", function()
    rig.server:call("SET", "job", 5)
    close_during_grant("semaphore", function()
      return rig.server:call("GET", "job") == "4"
    end)
  end)
end)
