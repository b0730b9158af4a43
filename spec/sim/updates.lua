-- The model of lock:update. Each function appends its own mark to the value, which so shows who has been written.
local holds = require "spec.sim.holds"

local updates = {}

local Cell = {}
Cell.__index = Cell

local MORTAL = "mortal"

-- Looks at the key after a request that names it.
local function look(self)
  local world = self.world
  local value = world:redis("GET", self.key) or ""
  if value == self.value then
    return
  end
  local appends = value:sub(1, #self.value) == self.value
  world:check(appends or self.fleeting, "no update is lost", "%q follows %q", value, self.value)
  self.value = value
  local writer
  for mark in value:gmatch "<%d+>" do
    local update = self.updates[mark]
    world:check(not update.code, "an update that was refused is not written", "%s gave %s", mark, update.code)
    writer, update.written = not update.written and update or writer, true
  end
  if writer then
    world:log("redis", ("%s is %q"):format(self.key, value:sub(-40)))
    local turn = holds.claim(writer.claim.task, { self.book }, "write", writer.claim.terms)
    turn.name, turn.free_at = "the update " .. writer.mark, 0
    turn:show "has written"
  end
end

--- A key that updates change under the lock of `book`. One that is `fleeting` also expires, and is deleted.
function updates.cell(book, key, fleeting)
  local self = { book = book, world = book.world, key = key, fleeting = fleeting, value = "", updates = {} }
  self.world:server():watch(key, function()
    look(self)
    local kept = self.value:sub(1, #MORTAL) ~= MORTAL or self.world:redis("PTTL", key) ~= -1
    self.world:check(kept, "an update keeps the key's TTL", "%s is back for good", key)
  end)
  return setmetatable(self, Cell)
end

-- Inside a hold of its own, a caller waits for nobody, so it may update another key.
local function update_inside(task, lock, key, may_run)
  local _, _, code = lock:update({ wait = 0.2 }, key, function()
    task.world:check(may_run, "an update's function is alone under its lock")
  end)
  task.run:expect(code, "deadlock", "cannot_yield", not task.run:calm() and "timeout", may_run and "lost")
end

--- Makes one update, and returns its code. `on_run()` is called when its function runs.
function Cell:update(task, lock, claim, on_run)
  local world, random = self.world, task.random
  local update = { mark = ("<%d>"):format(#self.updates + 1), claim = claim }
  self.updates[#self.updates + 1], self.updates[update.mark] = update, update
  if self.fleeting and not world:server().down and random.chance(0.4) then
    local ttl = math.ceil(random.span(world.latency + 0.001, 0.2) * 1000)
    world:server():try("SET", self.key, MORTAL, "PX", ttl)
  end
  local deed = random.pick { "append", "append", "append", "append", "append", "read", "raise", "nest", "delete" }
  local returned, ok, result, code = pcall(lock.update, lock, claim.terms, self.key, function(value)
    world:check(not update.ran, "an update's function runs at most once", "%s", update.mark)
    world:log(task.name, ("its function %s gets %s, to %s"):format(update.mark, value and value:sub(-40), deed))
    update.ran = true
    if on_run then
      on_run()
    end
    if deed == "raise" then
      error("raised by the program", 0)
    elseif deed == "nest" then
      local key = random.pick { self.key, "another key" }
      update_inside(task, lock, key, key ~= self.key and task.nested)
    elseif deed == "read" or deed == "delete" then
      return deed == "delete" and self.fleeting and task.redlatch.null or nil, "result"
    end
    update.appends = true
    return (value or "") .. update.mark, "result"
  end)
  if not returned then
    if not (deed == "raise" and ok == "raised by the program") then
      error(ok, 0)
    end
    claim:ended()
    return
  end
  local told_of_run = code == nil or code == "lost" or code == "unknown" or code == "unreplicated"
  world:check(told_of_run or not update.ran, "with any other code, an update's function has not run", "%s", code)
  if ok then
    world:check(update.ran and result == "result", "an update returns what its function did")
    world:check(update.written or not update.appends or self.fleeting, "an update that gave true is written")
  elseif code ~= "unknown" and code ~= "unreplicated" then
    world:check(not update.written, "an update that was refused is not written", "%s gave %s", update.mark, code)
    update.code = code
  end
  task.run.left_to_lapse = task.run.left_to_lapse or code == "unknown"
  if told_of_run then
    claim:ended()
  end
  return not told_of_run and code or nil
end

return updates
