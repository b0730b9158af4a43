-- A whole event loop on LuaSocket's select, and the adapter that makes redlatch wait through it.
local redlatch = require "redlatch"
local socket = require "socket"

local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
local waiting, sleeping, signal = {}, {}, nil

redlatch.use_host {
  name = "select",
  mode = function()
    local thread, main = coroutine.running()
    return thread and not main and "yield" or "block"
  end,
  wait = function(ticket, its_signal)
    waiting[ticket], signal = coroutine.running(), its_signal
    coroutine.yield()
  end,
  sleep = function(seconds)
    sleeping[coroutine.running()] = redlatch.now() + seconds
    coroutine.yield()
  end,
}

local function run()
  while next(waiting) or next(sleeping) do
    local descriptor = signal and assert(signal.descriptor())
    socket.select({ descriptor and {
      getfd = function()
        return descriptor
      end,
    } }, nil, 0.01)
    local due = {}
    for _, ticket in ipairs(signal and signal.finished() or {}) do
      due[#due + 1], waiting[ticket] = waiting[ticket], nil
    end
    for thread, time in pairs(sleeping) do
      if time <= redlatch.now() then
        due[#due + 1], sleeping[thread] = thread, nil
      end
    end
    for _, thread in ipairs(due) do
      assert(coroutine.resume(thread))
    end
  end
end

assert(client:call("DEL", "counter"))
for _ = 1, 3 do
  coroutine.wrap(function()
    local hold = assert(client:lock("counter:lock"):acquire(5))
    redlatch.sleep(0.01)
    assert(hold:call("INCR", "counter"))
    assert(hold:release())
  end)()
end
run()
print("counted to " .. client:call("GET", "counter"))
