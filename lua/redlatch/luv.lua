--- The adapter for libuv, through luv: a call made in a coroutine yields, and the loop resumes it.
local uv = require("luv")

-- Without a descriptor to spare, a waiter looks this often.
local POLL = 0.005

---@type table<integer, thread>
local waiting = {}

---@type table?, integer?
local watcher, watched

---@param thread thread
local function resume(thread)
  local ok, err = coroutine.resume(thread)
  if not ok then
    error(debug.traceback(thread, tostring(err)), 0)
  end
end

---@param seconds number
local function sleep(seconds)
  local thread, timer, over = coroutine.running(), uv.new_timer(), false
  uv.update_time()
  -- The loop's clock is rounded down to a millisecond.
  timer:start(math.ceil(seconds * 1000) + 1, 0, function()
    over = true
    timer:close()
    if coroutine.status(thread) == "suspended" then
      resume(thread)
    end
  end)
  repeat
    coroutine.yield()
  until over
end

--- The watcher runs only while there are live waiters, or uv.run would never return.
local function rest_if_idle()
  for ticket, thread in pairs(waiting) do
    if coroutine.status(thread) ~= "dead" then
      return
    end
    waiting[ticket] = nil
  end
  if watcher and not watcher:is_closing() then
    watcher:stop()
  end
end

--- One coroutine's error does not cost the others their wake-up.
---@param signal redlatch.Signal
local function dispatch(signal)
  local failure
  for _, ticket in ipairs(signal.finished()) do
    local thread = waiting[ticket]
    waiting[ticket] = nil
    if thread and coroutine.status(thread) == "suspended" then
      local ok, err = pcall(resume, thread)
      failure = failure or not ok and err
    end
  end
  rest_if_idle()
  if failure then
    error(failure, 0)
  end
end

---@param signal redlatch.Signal
---@return boolean watching
local function watch(signal)
  local descriptor = signal.descriptor()
  if not descriptor then
    return false
  end
  if not watcher or watcher:is_closing() or watched ~= descriptor then
    watcher, watched = assert(uv.new_poll(descriptor)), descriptor
  end
  if not watcher:is_active() then
    assert(watcher:start("r", function()
      dispatch(signal)
    end))
  end
  return true
end

---@type redlatch.Adapter
return {
  name = "luv",

  -- A callback cannot yield, and to block there would stall the loop.
  mode = function()
    local thread, main = coroutine.running()
    if thread and not main then
      return "yield"
    end
    return uv.loop_mode() and "refuse" or "block"
  end,

  wait = function(ticket, signal)
    if not watch(signal) then
      return sleep(POLL)
    end
    waiting[ticket] = coroutine.running()
    coroutine.yield()
    waiting[ticket] = nil
    rest_if_idle()
  end,

  sleep = sleep,
}
