-- The faults of a random run. Each is `start(fault, process, connection)`, and may return what ends it after
-- `fault.seconds`. It strikes at its time, or at one of the next requests of its process, which gives it `connection`.
--
--   on_request   it always waits for a request, and starts before that is sent
--   gentle       Redis and the network stay well, so it excuses no outage
--   abrupt       what the process held may stay until its lease ends
--   upsets       it breaks an assumption of the manual, and is only drawn for features that list it in `bears`
local faults = {}

local function define(name, fault, start)
  fault.name, fault.start, fault.weight = name, start, fault.weight or 1
  faults[name], faults[#faults + 1] = fault, fault
end

local function all_of(endings)
  return function()
    for _, ending in ipairs(endings) do
      ending()
    end
  end
end

-- Those that a fault strikes: all, the subscriptions, or some.
local function some_connections(fault, process)
  local choice, chosen = fault.random.integer(1, 4), {}
  for _, connection in ipairs(process.network:connections()) do
    if choice == 1 or (choice == 2 or connection.subscribes) and fault.random.chance(choice == 3 and 1 or 0.5) then
      chosen[#chosen + 1] = connection
    end
  end
  return chosen
end

-- The network

-- A client that sees its connection close sends the request again at once.
local function hold_up(fault, process, connection)
  if fault.random.chance(0.6) then
    process.world:after(0, connection.reset_at_client, connection)
  end
  return connection.up:hold()
end

define("delay_request", { on_request = true, weight = 2 }, hold_up)

-- It arrives just ahead of a later request of its process, or just behind it.
define("overtake_request", { on_request = true, weight = 2, seconds = 4 }, function(fault, process, connection)
  local release, left = hold_up(fault, process, connection), fault.random.integer(2, 6)
  local lag = fault.random.pick { 0, 0, 2 * process.world.latency }
  process.network:trap(function(other, request)
    left = left - (other ~= connection and request:find "EVAL" and 1 or 0)
    if left == 0 then
      process.world:after(lag, release)
      return true
    end
  end)
  return release
end)

-- It arrives when Redis next wakes its process, which is when it can do what it could not before.
define("delay_until_woken", { on_request = true, weight = 2, seconds = 4 }, function(fault, process, connection)
  local release, network, left = hold_up(fault, process, connection), process.network, fault.random.pick { 1, 1, 2 }
  local outer = network.on_reply
  function network.on_reply(other, bytes)
    if bytes:find "^%*3\r\n%$7\r\nmessage" then
      left = left - 1
      process.world:after(left == 0 and 0 or fault.seconds, release)
    end
    return outer and outer(other, bytes)
  end
  return release
end)

define("delay_reply", { on_request = true, weight = 2 }, function(_, _, connection)
  return connection.down:hold()
end)

define("lose_reply", { on_request = true, weight = 2 }, function(fault, process, connection)
  local release = connection.down:hold()
  local function reset()
    connection:reset()
    connection:reset_at_client()
    release()
  end
  if fault.random.chance(0.7) then
    process.world:after(4 * process.world.latency, reset)
  end
  return reset
end)

define("lose_request", { on_request = true }, function(_, process, connection)
  process.world:after(0, connection.reset, connection)
end)

define("reset", {}, function(fault, process)
  for _, connection in ipairs(some_connections(fault, process)) do
    connection:reset()
  end
end)

define("close_at_redis", { weight = 2 }, function(fault, process)
  local endings = {}
  for i, connection in ipairs(some_connections(fault, process)) do
    endings[i] = connection:sever()
  end
  return all_of(endings)
end)

-- The replies are held up first, so that what Redis said before the close arrives long after it, but
-- before its client has given up on it.
define("close_behind_reply", { on_request = true }, function(fault, process, connection)
  local endings, client = { connection.down:hold() }, fault.run.plan.client
  process.world:after((client.takeover or client.io_timeout / 3) * (0.5 + fault.random.fraction() / 2), endings[1])
  process.world:after(4 * process.world.latency, function()
    for _, other in ipairs(some_connections(fault, process)) do
      endings[#endings + 1] = other:sever()
    end
  end)
  return all_of(endings)
end)

define("silence", {}, function(fault, process)
  local endings = {}
  for _, connection in ipairs(some_connections(fault, process)) do
    endings[#endings + 1], endings[#endings + 2] = connection.up:hold(), connection.down:hold()
  end
  return all_of(endings)
end)

define("partition", {}, function(_, process)
  return process.network:partition()
end)

define("cut_off", {}, function(fault, process)
  for _, connection in ipairs(some_connections(fault, process)) do
    connection:reset()
  end
  return process.network:refuse()
end)

define("slow_network", {}, function(fault, process)
  local extra, direction, by = process.network.extra, fault.random.pick { "request", "reply" }, fault.seconds / 4
  extra[direction] = extra[direction] + by
  return function()
    extra[direction] = math.max(extra[direction] - by, 0)
  end
end)

-- The process

define("pause", {}, function(_, process)
  return process:pause()
end)

define("stall", { gentle = true, weight = 3 }, function(_, process)
  return process:stall()
end)

define("kill", { abrupt = true, weight = 0.5 }, function(fault, process)
  process:kill(fault.random.chance(0.2))
end)

define("exit", { abrupt = true, weight = 0.5 }, function(_, process)
  if process:runs_lua() and not process.world.blocked then
    process:exit()
  end
end)

define("close_client", { gentle = true, weight = 1.5 }, function(fault, process)
  fault.run:close_client(process)
end)

define("cut_task", { gentle = true, weight = 2 }, function(fault, process)
  local tasks, world = process:tasks(), process.world
  if process.blocker then
    process.interrupted = true
  elseif tasks[1] and process:runs_lua() then
    local task = fault.random.chance(0.6) and process.last_caller or fault.random.pick(tasks)
    world:log(task.name, "is cut short")
    task:cut(fault.random.chance(0.5))
    world:after(fault.random.pick { 0, 0, fault.seconds }, process.collect, process)
  end
end)

-- Redis

local function server_of(fault, process, connection)
  local servers = process.world.servers
  return connection and servers[connection.server.port]
    or servers[6378 + fault.random.integer(1, 3)]
    or process.world:server()
end

define("pause_redis", {}, function(...)
  local server = server_of(...)
  server:pause()
  return function()
    server:resume()
  end
end)

define("flush_scripts", { gentle = true, weight = 0.5 }, function(...)
  server_of(...):call("SCRIPT", "FLUSH")
end)

define("lose_replica", {}, function(_, process)
  local server = process.world:server()
  -- Every other time it has died, and otherwise it is only silent.
  server.replicas, server.replica_died = 0, not server.replica_died
  server.listed_replicas = server.listed_replicas and (server.replica_died and 0 or 1)
  return function()
    server.replicas, server.listed_replicas = 1, server.listed_replicas and 1
  end
end)

define("fill_memory", { weight = 0.5 }, function(_, process)
  local server = process.world:server()
  server:configure("maxmemory", 1)
  return function()
    server:configure("maxmemory", 0)
  end
end)

local MOST_RESTARTS = 3

local function restart(server, snapshot, before_start)
  if not server.down and server.restarts < MOST_RESTARTS then
    server:stop()
    return function()
      before_start()
      server:start(snapshot)
    end
  end
end

define("restart", { weight = 0.5 }, function(...)
  return restart(server_of(...), nil, function() end)
end)

define("move", { weight = 0.7 }, function(_, process)
  local server = process.world:server()
  return not server.down and server.restarts < MOST_RESTARTS and server:move()
end)

define("clock_back", { upsets = true, weight = 0.5 }, function(fault, process)
  local server = process.world:server()
  server.step = server.step - math.floor(fault.seconds * 1e6)
  fault.run:upset "clock_back"
end)

define("restart_empty", { upsets = true, weight = 0.5 }, function(fault, process)
  return restart(process.world:server(), {}, function()
    fault.run:upset "restart_empty"
  end)
end)

-- It comes back with the data of a while ago, as after a failover to a replica that lagged.
define("restart_behind", { upsets = true, weight = 0.5 }, function(fault, process)
  local server = process.world:server()
  local snapshot = server:snapshot()
  return function()
    if not server.down and server.restarts < MOST_RESTARTS then
      fault.run:upset "restart_behind"
      server:start(snapshot)
    end
  end
end)

return faults
