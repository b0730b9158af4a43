-- Writes that leave a mark, so that the model knows whether and when each one ran.
local writes = {}

local KEY = "marks"
writes.SCRIPT = 'return redis.call("RPUSH", KEYS[1], ARGV[1])'

local function on_mark(world, write)
  world:log("redis", "runs " .. write.mark)
  world:check(not write.ran, "a command runs at most once", "%s", write.mark)
  world:check(not write.code, "a command that was refused does not run", "%s gave %s", write.mark, write.code)
  write.ran = true
  if write.on_run then
    write.on_run()
  end
end

local function all_of(run)
  local world = run.world
  if not run.writes then
    run.writes = {}
    world:server():watch("<mark ", function()
      for _, mark in ipairs(world:redis("LPOP", KEY, 1000) or {}) do
        on_mark(world, run.writes[mark])
      end
    end)
  end
  return run.writes
end

--- Calls `send(key, mark)`, which is to RPUSH, and holds its results to what happened. Returns the code.
--- `on_run()` is called at the moment when Redis runs it.
function writes.perform(task, send, on_run)
  local world, all = task.world, all_of(task.run)
  all[#all + 1] = { mark = ("<mark %d>"):format(#all + 1), on_run = on_run }
  local write = all[#all]
  all[write.mark] = write
  local _, _, code = send(KEY, write.mark)
  if code == nil or code == "unreplicated" then
    world:check(write.ran, "a command that returned its reply has run", "%s", write.mark)
  elseif code ~= "unknown" then
    world:check(not write.ran, "a command that was refused does not run", "%s gave %s", write.mark, code)
    write.code = code
  end
  return code
end

return writes
