local expect = require "spec.support.expect"
local fixture = require "spec.redis.fixture"
local replication = require "spec.support.replication"
local sentinel = require "spec.support.sentinel"

describe("a hold that two replicas confirmed, under Sentinel", function()
  fixture.clean_up_after_each()

  it("survives the primary's death, and new grants wait for a second replica", function()
    local group = fixture.own(sentinel.start { replicas = 2, sentinels = 3 })
    group:await_ready()
    local options = group:options { replicas = 2, confirm = "grants", lease = 24, io_timeout = 1 }
    local client, rival = fixture.connect(options), fixture.connect(options)
    local hold = assert(client:lock("job", { fenced = true }):acquire(10))

    local old = group:primary()
    old:stop()
    local new = group:await_election(old)
    replication.await(new, 1)

    expect.failure("timeout", rival:lock("job"):acquire(2))
    expect.failure("unreplicated", rival:lock("other"):try())
    fixture.await_renewal(new, "job")
    assert.is_true(hold:valid())
    assert.equal("OK", hold:call("SET", "result", "written on the new primary"))
    assert.equal(0, new:call("EXISTS", "other"))

    group:rejoin(old)
    assert(rival:lock("other"):try())
    local token = hold:token()
    assert.is_true(hold:release())
    assert.is_true(assert(rival:lock("job", { fenced = true }):try()):token() > token)
  end)
end)
