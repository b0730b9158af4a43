local scene = require "spec.sim.scene"

describe("a read that callers share", function()
  it(
    "grants nothing when its refusal comes after that of an earlier copy",
    scene(function(world)
      local owner, process = world:process(), world:process()
      local computing, client = owner:client {}, process:client {}
      assert(client:call "PING")
      owner:spawn(function()
        computing:once("hot"):run(function()
          world:sleep(5)
          return "the one value"
        end)
      end)
      world:sleep(0.1)

      -- The first copy is answered once the second has been written, and the second after that.
      local delays = { 1.3, 0.6 }
      process.network:trap(function(connection, request)
        if request:find("kept", 1, true) then
          world:after(table.remove(delays, 1), connection.down:hold())
        end
        return #delays == 0
      end)
      local callers, values = {}, {}
      local resume = process:stall()
      process:spawn(function()
        client:call "PING" -- calls are gathered only behind another
      end)
      for i = 1, 4 do
        callers[i] = process:spawn(function()
          values[i] = client:once("hot"):run(function()
            return "a second value"
          end)
        end)
      end
      resume()
      world:sleep(0.3)
      callers[1]:cut(true)
      process:collect()
      world:sleep(10)
      assert.same({ nil, "the one value", "the one value", "the one value" }, values)
    end)
  )
end)
