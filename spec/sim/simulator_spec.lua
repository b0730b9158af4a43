local history = require "spec.sim.history"
local lfs = require "lfs"
local plan = require "spec.sim.plan"
local run = require "spec.sim.run"
local scene = require "spec.sim.scene"

local function kept_plans()
  local paths = {}
  for name in lfs.dir "spec/sim/failed" do
    paths[#paths + 1] = name:find "%.lua$" and "spec/sim/failed/" .. name or nil
  end
  table.sort(paths)
  return paths
end

describe("the simulator", function()
  it("gives a seed the same trace, whatever ran before it", function()
    local hashes = {}
    for _, seed in ipairs { 1, 2, 3, 3, 2, 1 } do
      local hash = run(plan.draw(seed)).hash
      assert.equal(hashes[seed] or hash, hash)
      hashes[seed] = hash
    end
    assert.not_equal(hashes[1], hashes[2])
  end)

  for _, path in ipairs(kept_plans()) do
    it("passes " .. path .. ", which once failed", function()
      local world = run(dofile(path), { trace = {} })
      assert(not world.failure or error(world:report(), 0))
    end)
  end

  it(
    "expires a key on the virtual clock",
    scene(function(world)
      world:redis("SET", "key", 1, "PX", 3600000)
      world:sleep(3600)
      assert.equal(1, world:redis("EXISTS", "key"))
      world:sleep(0.001)
      assert.equal(0, world:redis("EXISTS", "key"))
    end)
  )

  it(
    "renews the hold of a stalled process, and not that of a paused one",
    scene(function(world)
      local process = world:process()
      local hold = assert(process:client():lock("job"):try { lease = 3 })
      world:after(60, process:stall())
      assert.is_true(hold:valid())
      world:after(60, process:pause())
      assert.is_false(hold:valid())
      assert.is_true(world:now() > 120)
    end)
  )

  it(
    "releases the holds of a process that exits, and not those of one that is killed",
    scene(function(world)
      local exiting, killed = world:process(), world:process()
      assert(exiting:client():lock("exiting"):try())
      assert(killed:client():lock("killed"):try())
      exiting:exit()
      killed:kill()
      world:sleep(1)
      assert.equal(0, world:redis("EXISTS", "exiting"))
      assert.equal(1, world:redis("EXISTS", "killed"))
    end)
  )

  it(
    "restarts Redis as another server, with its data or without",
    scene(function(world)
      local server = world:server()
      local first = server:call("INFO", "server"):match "run_id:(%x+)"
      server:call("SET", "key", 1, "PX", 5000)
      server:start()
      assert.equal(5000, server:call("PTTL", "key"))
      assert.not_equal(first, server:call("INFO", "server"):match "run_id:(%x+)")
      server:start {}
      assert.same({}, server:keys())
    end)
  )

  it("accepts a change in doubt once, and not twice", function()
    local function reading(count)
      return scene(function(world)
        local calls = history(world, 0)
        calls
          :begin(function(state)
            return state + 1
          end)
          :ended "unknown"
        calls:begin(nil, "the read"):happened(function(state)
          return state == count and state or nil
        end)
        calls:check "at most once"
      end)
    end
    reading(0)()
    reading(1)()
    assert.error_matches(reading(2), "no order of the calls explains the read")
  end)
end)
