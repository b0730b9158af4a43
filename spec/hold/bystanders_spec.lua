-- What others do at the server must not slow down the next holder.
local fixture = require "spec.support.fixture"
local replication = require "spec.support.replication"
local socket = require "socket"
local wait = require "spec.support.wait"

describe("a lock", function()
  local rig = fixture()

  it("is taken over after a first replica has attached", function()
    local holder = rig.peer(function(url)
      local hold = assert(require("redlatch").new(url):lock("job"):acquire { lease = 300, takeover = 0.3 })
      say()
      return hear(), hold
    end)
    holder:hear()
    wait.for_(function()
      return #rig.server:call("KEYS", "job:redlatch:presences*") == 1
    end, 20, "the takeover record")
    holder:signal "STOP"
    local first_id = rig.server:info "master_replid"
    local replica = replication.start_replica(rig.server)
    assert.not_equal(first_id, rig.server:info "master_replid")
    holder:signal "KILL"
    assert(rig.client():lock("job"):acquire(20))
    replica:stop()
  end)

  it("is not handed to a dead waiter while someone listens to every channel", function()
    local lock = rig.client():lock "job"
    local hold = assert(lock:try())
    local dead = rig.waiter("plain", "job")
    wait.for_(function()
      return #rig.server:call("KEYS", "job:redlatch:queue*") == 1
    end, 20, "the waiter to queue")
    dead:signal "KILL"
    rig.await_subscribers(0)
    local listener = assert(socket.connect("127.0.0.1", rig.server.port))
    listener:send "PSUBSCRIBE *\r\n"
    rig.await_subscribers(1)
    assert(hold:release())
    assert.equal(0, rig.server:call("EXISTS", "job"))
    listener:close()
  end)
end)
