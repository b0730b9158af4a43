-- A helper for busted that runs an ordinary spec file in the simulator, unchanged. It replaces the module, and what
-- spec/support has for servers, relays, other processes and waiting. sim.mk lists the files that it is used for.
local busted = require "busted"
local process = require "spec.support.process"
local socket = require "socket"
local stage = require "spec.sim.virtual.stage"
local wait = require "spec.support.wait"

-- Reading the clock takes a moment, so that a loop which spins on it ends.
function wait.now()
  stage.world():sleep(0.00002)
  return stage.process():clock() / 1e6
end

function socket.sleep(seconds)
  stage.world():sleep(math.max(seconds, 0))
end

function socket.gettime()
  return (stage.world().epoch + stage.world().time) / 1e6
end

local function read_wall_clock()
  stage.world():sleep(0.005)
  return math.floor(socket.gettime())
end

local real_time = os.time
rawset(os, "time", function(date)
  return date and real_time(date) or read_wall_clock()
end)

local function unsupported()
  error("this needs the real system: take the file out of VIRTUAL_SPECS in spec/sim/sim.mk", 2)
end

process.spawn, socket.tcp4, socket.connect, package.preload.cqueues = unsupported, unsupported, unsupported, unsupported

package.loaded.redlatch = setmetatable({ now = wait.now }, {
  __index = function(_, name)
    return stage.process().redlatch[name]
  end,
})
package.loaded["spec.support.peer"] = require "spec.sim.virtual.peer"
package.loaded["spec.support.redis"] = require "spec.sim.virtual.redis"
package.loaded["spec.support.relay"] = require "spec.sim.virtual.relay"

-- The fixture calls this last, after each spec. A file without one has a single world.
process.stop_all = stage.clear
busted.subscribe({ "file", "end" }, function()
  stage.clear()
  return nil, true
end)
