local expect = require "spec.support.expect"
local process = require "spec.support.process"
local prometheus = require "redlatch.prometheus"
local redis = require "spec.support.redis"
local redlatch = require "redlatch"

describe("redlatch.prometheus", function()
  after_each(process.stop_all)

  it("renders a client's counters, errors and histograms, with label values escaped", function()
    local client = assert(redlatch.new(redis.start().url))
    local lock = client:lock("job")
    local hold = assert(lock:try())
    expect.failure("busy", lock:try { owner = "another" })
    assert(hold:release())
    expect.failure("redis", client:call("INCRBY", "count", "not a number"))
    local text = prometheus.render { ['a"\\\n'] = client:stats() }
    client:close()

    for _, line in ipairs {
      "# TYPE redlatch_grants_total counter",
      [[redlatch_grants_total{worker="a\"\\\n"} 1]],
      [[redlatch_refusals_total{worker="a\"\\\n"} 1]],
      [[redlatch_holds{worker="a\"\\\n"} 0]],
      [[redlatch_errors_total{worker="a\"\\\n",code="redis"} 1]],
      "# TYPE redlatch_hold_seconds histogram",
      [[redlatch_hold_seconds_bucket{worker="a\"\\\n",le="+Inf"} 1]],
      [[redlatch_hold_seconds_count{worker="a\"\\\n"} 1]],
    } do
      expect.contains("\n" .. line .. "\n", text)
    end
  end)

  it("takes one client's figures without a label, and refuses anything else", function()
    local client = assert(redlatch.new(redis.start().url))
    assert(client:lock("job"):try())
    local text = prometheus.render(client:stats())
    expect.contains("\nredlatch_grants_total 1\n", text)
    expect.contains('\nredlatch_wait_seconds_bucket{le="+Inf"} 1\n', text)
    for _, wrong in ipairs { client, { client }, { {} }, "text" } do
      expect.raises("client:stats()", function()
        prometheus.render(wrong)
      end)
    end
    client:close()
  end)
end)
