local cluster = require "spec.support.cluster"
local expect = require "spec.support.expect"
local redlatch = require "redlatch"

describe("on a cluster, any name is limited", function()
  local nodes, client

  lazy_setup(function()
    nodes = cluster.start { primaries = 1 }
    client = assert(redlatch.new(nodes:options()))
  end)

  lazy_teardown(function()
    client:close()
    nodes:stop()
  end)

  -- The first is $binary_remote_addr for 10.4.123.17.
  local NAMES = { "\10\4\123\17", "\10\4\17\125", "a}b", "a{}b", "{}", "}{", "{", "}", "{{a}}", "{a}b", "a\0b" }

  it("by a rate limiter", function()
    for _, name in ipairs(NAMES) do
      local limiter = client:rate_limiter(name, { rate = 3, per = 600 })
      assert(limiter:try(2))
      expect.failure("busy", limiter:try(2))
      assert.equal(1, limiter:available())
      assert.is_true(limiter:delete())
    end
    assert.same({}, nodes.nodes[1]:call("KEYS", "*permits*"))
  end)

  it("by the resty adapters", function()
    local count = require("redlatch.resty.limit.count").new(client, 1, 600)
    local conn = require("redlatch.resty.limit.conn").new(client, 1, 0, 1)
    local lock = require "redlatch.resty.lock"
    for _, name in ipairs(NAMES) do
      for _, limiter in ipairs { count, conn } do
        assert.equal(0, (limiter:incoming(name, true)))
        assert.same({ nil, "rejected" }, { limiter:incoming(name, true) })
        assert.is_number(limiter:uncommit(name))
      end
      local held = lock:new(client)
      assert.equal(0, held:lock(name))
      assert.same({ nil, "timeout" }, { lock:new(client, { timeout = 0 }):lock(name) })
      assert.equal(1, held:unlock())
    end
  end)
end)
