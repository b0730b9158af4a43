-- The common fixture, with contenders in other processes.
local common = require "spec.support.fixture"
local contender = require "spec.family.contender"
local wait = require "spec.support.wait"

return function()
  local rig = common()

  --- Starts a contender for the object `name` on `rig.server`.
  function rig.contender(kind, name, options, launch)
    return contender.start({ kind = kind, name = name, server = rig.server.url }, options, launch)
  end

  --- Like `contender`, but it waits for `ask`.
  function rig.prepared(kind, name, options)
    return contender.prepare({ kind = kind, name = name, server = rig.server.url }, options)
  end

  --- Like `contender`, but returns once it holds.
  function rig.holder(...)
    local holder = rig.contender(...)
    holder:granted()
    return holder
  end

  --- Returns the result of `start(...)` once one more process listens for a wake-up and has had time to ask again.
  function rig.parked(start, ...)
    local before = rig.subscribers()
    local waiter = start(...)
    rig.await_subscribers(before + 1)
    wait.sleep(0.05)
    return waiter
  end

  --- Like `contender`, but returns once it is parked.
  function rig.waiter(...)
    return rig.parked(rig.contender, ...)
  end

  --- `count` servers, of which the first is `rig.server`.
  function rig.servers(count)
    local servers = { rig.server }
    for i = 2, count do
      servers[i] = rig.start_server()
    end
    return servers
  end

  return rig
end
