local fixture = require "spec.support.fixture"
local in_controller = require "spec.hosts.controller"

--- Starts `call(i)` for each i together, and counts the outcomes by their code.
local function outcomes(count, call)
  local codes = {}
  in_controller(function(spawn)
    for i = 1, count do
      spawn(function()
        local ok, _, code = call(i)
        code = ok and "ok" or code
        codes[code] = (codes[code] or 0) + 1
      end)
    end
  end)
  return codes
end

describe("calls that start together", function()
  local rig = fixture()

  local function scripts_run()
    return tonumber(rig.server:call("INFO", "commandstats"):match "evalsha:calls=(%d+)")
  end

  it("are all served, though Redis needs several io_timeouts for them #heavy", function()
    local client = rig.client { io_timeout = 1 }
    local slow = client:script [[
      local function now() local time = redis.call("TIME") return time[1] * 1e6 + time[2] end
      local ends = now() + 2000
      repeat until now() > ends
      return redis.call("INCR", KEYS[1])
    ]]
    local ballast = ("x"):rep(32000)
    assert.same(
      { ok = 1500 },
      outcomes(1500, function()
        return slow({ "runs" }, { ballast })
      end)
    )
    assert.equal("1500", rig.server:call("GET", "runs"))
  end)

  it("end when Redis goes silent, and those that were never sent have changed nothing", function()
    local client, relay = rig.relayed_client { io_timeout = 0.5 }
    local ballast = ("x"):rep(100000)
    assert(client:call "PING")
    relay:partition()
    local codes = outcomes(20, function()
      return client:call("RPUSH", "list", ballast)
    end)
    assert.same({ unknown = 3, unavailable = 17 }, codes)
  end)

  for _, method in ipairs { "run", "get" } do
    it("share the reads of a kept value in once:" .. method, function()
      local once, value = rig.client({ io_timeout = 20 }):once "page", ("x"):rep(100000)
      assert(once:run(function()
        return value
      end))
      assert(once:get())
      rig.server:call("CONFIG", "RESETSTAT")
      rig.server:call("CLIENT", "PAUSE", 300)
      assert.same(
        { ok = 200 },
        outcomes(200, function()
          return once[method](once, method == "run" and error or nil) == value
        end)
      )
      assert.is_true(scripts_run() < 50)
    end)
  end

  it("each learn for themselves that no value is kept", function()
    local once = rig.client():once "page"
    assert.same(
      { absent = 50 },
      outcomes(50, function()
        return once:get()
      end)
    )
  end)
end)
