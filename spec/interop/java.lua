-- Drives Redisson through peer/Peer.java. `local java = jvm()` inside a busted block runs one JVM for that block and
-- closes each spec's threads after it.
local busted = require "busted"
local cjson = require "cjson"
local process = require "spec.support.process"
local socket = require "socket"

local VERSION = assert(os.getenv "REDISSON_VERSION", "run these specs with `make interop`")
local FOLDER = ("%s/interop/%s"):format(os.getenv "REDLATCH_BUILD", VERSION)
local LITERALS = { ["true"] = true, ["false"] = false }

local Thread = {}
Thread.__index = Thread

--- Starts a call: the getter, the object's name, the method, then arguments such as "int:2" or "ms:500".
function Thread:send(...)
  assert(self.socket:send(table.concat({ ... }, "\t") .. "\n"))
end

--- The result of the call that was started. Raises Java's exception.
function Thread:result()
  local line = self.socket:receive "*l" or error("no answer from Java:\n" .. self.jvm:output(), 2)
  local text = line:match "^ok (.*)" or error(line, 2)
  if text == "null" or LITERALS[text] ~= nil then
    return LITERALS[text]
  end
  return #text < 16 and tonumber(text) or text
end

function Thread:is_blocked()
  return #socket.select({ self.socket }, nil, 0) == 0
end

function Thread:call(...)
  self:send(...)
  return self:result()
end

return function()
  local java, threads, jvm, port = {}, {}, nil, nil

  --- A thread with a Redisson client of its own. `place` has a server's `url`, or a cluster's `addresses` and its
  --- `sharded` setting. `watchdog` is in seconds.
  function java.thread(place, watchdog)
    local config = { threads = 1, nettyThreads = 1, lockWatchdogTimeout = (watchdog or 30) * 1000 }
    if place.url then
      config.singleServerConfig = { address = place.url, connectionMinimumIdleSize = 1 }
    else
      config.clusterServersConfig = {
        nodeAddresses = { "redis://" .. place.addresses[1] },
        shardedSubscriptionMode = place.sharded,
        masterConnectionMinimumIdleSize = 1,
        slaveConnectionMinimumIdleSize = 1,
      }
    end
    local thread = setmetatable({ socket = assert(socket.connect("127.0.0.1", port)), jvm = jvm }, Thread)
    threads[#threads + 1] = thread
    thread.socket:settimeout(40)
    assert(thread:call((cjson.encode(config):gsub("\\/", "/"))) == VERSION, "another Redisson is on the class path")
    return thread
  end

  busted.setup(function()
    local classes = ("%s:%s/dependency/*"):format(FOLDER, FOLDER)
    jvm = process.spawn { "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classes, "Peer" }
    port = assert(tonumber(jvm:read_line(60)), jvm:output())
  end)

  busted.after_each(function()
    for _, thread in ipairs(threads) do
      thread.socket:close()
    end
    threads = {}
  end)

  busted.teardown(function()
    jvm:stop()
  end)

  return java
end
