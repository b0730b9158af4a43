-- A server of its own, whose policy changes while clients run. Its memory never fills.
local POLICIES = { "noeviction", "noeviction", "volatile-lru", "allkeys-lru" }
local SERVER, NOTICED_WITHIN = 4, 1

local feature = { weight = 0.2, actions = {}, weights = { take = 4 } }
local actions = feature.actions

function feature.setup(task)
  task.world:server(SERVER):configure("maxmemory", "1gb")
  return { policy = "noeviction", changes = 0, changed_at = 0 }
end

function actions.change(task, state)
  if task.world:now() < state.changed_at + 2 * NOTICED_WITHIN then
    return
  end
  state.changed_at = task.world:now()
  state.policy, state.changes = task.random.pick(POLICIES), state.changes + 1
  task.world:server(SERVER):configure("maxmemory-policy", state.policy)
end

local function try(task, client)
  local hold, _, code = client:lock("job", { lease = 1 }):try()
  task.run:expect(code, "busy", "config")
  if hold then
    hold:release()
  end
  return code
end

-- The first call connects. The second is sent along with the question, so only the third is sure to know.
function actions.take(task, state)
  local world, allowed = task.world, task.random.chance(0.2)
  local client = task.redlatch.new { url = world:server(SERVER).url, allow_eviction = allowed }
  try(task, client)
  world:sleep(NOTICED_WITHIN * task.random.span(1, 3))
  local changes = state.changes
  local before = try(task, client)
  local code = try(task, client)
  if state.changes == changes and (allowed or state.policy == "noeviction") then
    world:check(before ~= "config" and code ~= "config", "a server that does not evict is not refused")
  elseif state.changes == changes and (before == nil or before == "busy" or before == "config") then
    world:check(code ~= nil, "a server that may evict grants no lock")
  end
  client:close()
end

return feature
