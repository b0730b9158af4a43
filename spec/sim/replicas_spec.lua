local expect = require "spec.support.expect"
local scene = require "spec.sim.scene"

local function take_and_release(client)
  assert(assert(client:lock("job"):try()):release())
end

local function with_replica(body)
  return scene(function(world)
    local server = world:server()
    server.replicas, server.listed_replicas = 1, 1
    body(world, server)
  end)
end

describe("a client with the default replicas", function()
  for _, io_timeout in ipairs { 3, 600 } do
    it(
      "keeps a hold with the default lease, and answers in time, beside a silent replica; io_timeout " .. io_timeout,
      with_replica(function(world, server)
        local client = world:process():client { io_timeout = io_timeout }
        local hold = assert(client:lock("held"):try())
        server.replicas = 0
        for _ = 1, 20 do
          local began = world:now()
          take_and_release(client)
          expect.between(0, math.min(io_timeout / 4, 5) + 0.1, world:now() - began)
          world:sleep(7)
        end
        assert.is_true(hold:valid())
      end)
    )
  end

  it(
    "asks its address for a minute after a replica has gone, and then no more",
    with_replica(function(world, server)
      local process = world:process()
      local client = process:client {}
      take_and_release(client)
      server.replicas, server.listed_replicas = 0, 0
      for second = 1, 62 do
        world:sleep(1)
        take_and_release(client)
        assert.is_true(second > 59 or client:stats().missing_replicas == 1)
      end
      assert.equal(0, client:stats().missing_replicas)
      process.network:refuse()
      world:sleep(2)
      take_and_release(client)
    end)
  )

  it(
    "counts that minute anew if the replica may have been back meanwhile",
    with_replica(function(world, server)
      local process = world:process()
      local client = process:client {}
      for _ = 1, 2 do
        server.replicas, server.listed_replicas = 0, 1
        take_and_release(client)
        server.replicas = 1
        world:sleep(100)
      end
      server.replicas, server.listed_replicas = 0, 0
      take_and_release(client)
      process.network:refuse()
      world:sleep(2)
      expect.failure("unreplicated", client:lock("job"):try())
    end)
  )

  it(
    "still asks if it has been idle for longer than that",
    with_replica(function(world, server)
      local process = world:process()
      local client = process:client {}
      take_and_release(client)
      server.replicas, server.listed_replicas = 0, 0
      process.network:refuse()
      world:sleep(3600)
      expect.failure("unreplicated", client:lock("job"):try())
    end)
  )
end)
