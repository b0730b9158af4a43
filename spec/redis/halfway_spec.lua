-- While a slot migrates, Redis stops a script at the first key that the script has emptied.
local cluster = require "spec.support.cluster"
local fixture = require "spec.redis.fixture"
local peer = require "spec.support.peer"
local wait = require "spec.support.wait"

describe("while its slot migrates", function()
  fixture.clean_up_after_each()

  it("a release whose keys all exist does not run halfway", function()
    local nodes = fixture.own(cluster.start())
    local options = nodes:options { takeover = 1, io_timeout = 1 }
    local lock = fixture.connect(options):rwlock("book"):writer()
    local function queue_writer(count)
      local writer = peer.start(function(its_options)
        local hold = assert(require("redlatch").new(its_options):rwlock("book"):writer():acquire(60))
        say "granted"
        hear()
        say((hold:release()))
        hear()
      end, options)
      wait.for_(function()
        return lock:inspect().waiters == count
      end, 20, "the writer to queue")
      return writer
    end
    local first = assert(lock:try())
    local second, third = queue_writer(1), queue_writer(2)
    wait.for_(function()
      return #nodes:primary_of("book"):call("PUBSUB", "CHANNELS", "book:redlatch:queue*") == 2
    end, 20, "both to listen")
    assert(first:release())
    second:hear()
    local migration = nodes:begin_migration "book"
    second:tell "release"
    second:hear()
    migration:finish()
    assert.equal("granted", third:hear(20))
  end)
end)
