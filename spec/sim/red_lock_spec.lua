local scene = require "spec.sim.scene"

it(
  "a red lock ends a split vote in which each minority is shared by callers with one owner",
  scene(function(world)
    local callers, served, minorities = {}, 0, {}
    for number = 1, 3 do
      local process, members = world:process(), {}
      for at = 1, 3 do
        members[at] = process:client({ url = world:server(at).url }):lock("job", { owner = "ann" })
      end
      minorities[number] = assert(members[number]:try())
      callers[number] = { process = process, lock = process.redlatch.red_lock(members) }
    end
    for _ = 1, 3 do
      for _, caller in ipairs(callers) do
        caller.process:spawn(function()
          assert(assert(caller.lock:acquire { owner = "ann" }):release())
          served = served + 1
        end)
      end
      world:sleep(1.3)
    end
    for _, hold in ipairs(minorities) do
      assert(hold:release())
    end
    world:poll(function()
      return served == 9
    end, 30, 0.1)
    assert.equal(9, served)
  end)
)
