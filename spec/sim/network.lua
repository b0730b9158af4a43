-- One process's connections. Each is two pipes that keep their order, and that a fault can hold up.
local driver = require "sim_driver"
local new_random = require "spec.sim.random"

local Pipe, Connection, Network = {}, {}, {}
Pipe.__index, Connection.__index, Network.__index = Pipe, Connection, Network

local NO_SERVER = { down = true, pauses = 0, disconnect = function() end }

local function new_pipe(connection, deliver)
  return setmetatable({ connection = connection, deliver = deliver, first = 1, last = 0, holds = 0, due = 0 }, Pipe)
end

--- Delivers what is due.
function Pipe:pump()
  local connection = self.connection
  while self.first <= self.last and self.holds == 0 and connection.network.partitions == 0 do
    local item = self[self.first]
    if item.due > connection.world.time or self == connection.up and connection.server.pauses > 0 then
      return
    end
    self[self.first], self.first = nil, self.first + 1
    self.deliver(connection, item.what, item.bytes)
  end
end

function Pipe:push(what, bytes, delay)
  local world = self.connection.world
  self.due, self.last = math.max(self.due, world.time + delay), self.last + 1
  self[self.last] = { due = self.due, what = what, bytes = bytes }
  world:at(self.due, self.pump, self)
end

--- Lets nothing through until the function that it returns is called.
function Pipe:hold()
  local held = true
  self.holds = self.holds + 1
  return function()
    if held then
      held, self.holds = false, self.holds - 1
      self:pump()
    end
  end
end

function Pipe:clear()
  self.first = self.last + 1
end

-- Most packets take about the usual time, and a few ten times that.
function Connection:delay(direction)
  local draw = self.random.fraction()
  local usual = self.world.latency * 1e6 * (draw < 0.02 and 10 or 0.5 + draw)
  return math.ceil(usual + self.network.extra[direction] * 1e6)
end

function Connection:from_server(bytes)
  if bytes ~= "" and not (self.network.on_reply and self.network.on_reply(self, bytes)) then
    local cut = self.random.chance(0.02) and 1 + math.floor(self.random.fraction() * (#bytes - 1))
    self.down:push("bytes", cut and bytes:sub(1, cut) or bytes, self:delay "reply")
    if cut then
      self.down:push("bytes", bytes:sub(cut + 1), self:delay "reply")
    end
  end
  if self.dropped then
    self:close_at_server "closed"
  end
end

function Connection:close_at_server(news)
  if not self.gone then
    self.gone = true
    self.up:clear()
    self.server:disconnect(self)
    self.down:push(news, nil, self:delay "reply")
  end
end

--- Both sides lose the connection, and what is on its way to Redis.
function Connection:reset()
  self:close_at_server "reset"
end

--- Only Redis sees the close. The client does once the function that this returns is called.
function Connection:sever()
  self:close_at_server "reset"
  self.down[self.down.last], self.down.last = nil, math.max(self.down.last - 1, self.down.first - 1)
  return function()
    self.down:push("reset", nil, self:delay "reply")
  end
end

--- Only the client sees the close. What it has sent can still arrive.
function Connection:reset_at_client()
  self.down:clear()
  self.process:receive(self.id, "reset")
end

-- The simulator stands in for the replicas, since Redis would wait for them on a clock that stands still.
function Connection:wait_for_replicas(wanted, timeout_ms)
  local release, server = self.up:hold(), self.server
  self.world:after(server.replicas >= wanted and self:delay "reply" / 1e6 or timeout_ms / 1000, function()
    if not self.gone then
      self:from_server((":%d\r\n"):format(server.replicas))
    end
    release()
  end)
end

local ASKS_FOR_REPLICAS = "*2\r\n$4\r\nINFO\r\n$11\r\nreplication\r\n"

function Connection:list_replicas()
  local text = "role:master\r\n" .. ("slave0:state=online,lag=0\r\n"):rep(self.server.listed_replicas)
  self:from_server(("$%d\r\n%s\r\n"):format(#text, text))
end

local function describe(request)
  local words = {}
  for length, at in request:gmatch "%$(%d+)\r\n()" do
    words[#words + 1] = tonumber(length) > 200 and "..." or request:sub(at, at + length - 1)
  end
  return (table.concat(words, " "):gsub("[^ -~]", "?"))
end

local function reach_server(self, what, request)
  local world, network = self.world, self.network
  if self.gone then
    return
  elseif what == "connect" then
    self.gone = self.server.down or network.refusals > 0
    self.down:push(self.gone and "refused" or "connected", nil, self:delay "reply")
  elseif what == "close" then
    self:close_at_server "closed"
  else
    world:record(request)
    if world.wire and world.lines then
      table.insert(world.lines, ("%10.6f    %s > %s"):format(world:now(), self.name, describe(request)))
    end
    local wanted, timeout_ms = request:match "^%*3\r\n%$4\r\nWAIT\r\n%$%d+\r\n(%d+)\r\n%$%d+\r\n(%d+)"
    if wanted then
      self:wait_for_replicas(tonumber(wanted), tonumber(timeout_ms))
    elseif request == ASKS_FOR_REPLICAS and self.server.listed_replicas then
      self:list_replicas()
    else
      self.server:run(self, request)
    end
  end
end

local function reach_client(self, news, bytes)
  local world = self.world
  if world.wire and world.lines then
    local text = bytes and bytes:sub(1, 200):gsub("\r\n", " "):gsub("[^ -~]", "?") or news
    table.insert(world.lines, ("%10.6f    %s < %s"):format(world:now(), self.name, text))
  end
  self.process:receive(self.id, news, bytes)
end

function Network:connect(id, port)
  local world, process = self.process.world, self.process
  local relay = world.relays[port]
  local connection = { process = process, network = relay or self, world = world, id = id, unsent = "" }
  connection.name, connection.serial = process.name .. "/" .. id, world:tick()
  connection.server = relay and relay.server or world.servers[port] or NO_SERVER
  connection.random = new_random(world.seed, connection.name)
  connection.up, connection.down = new_pipe(connection, reach_server), new_pipe(connection, reach_client)
  self.all[id] = setmetatable(connection, Connection)
  if relay then
    relay:adopt(connection)
  end
  connection.up:push("connect", nil, connection:delay "request")
end

function Network:send(id, bytes)
  local connection, from = self.all[id], 1
  local delay = connection:delay "request"
  bytes, self.latest, self.latest_at = connection.unsent .. bytes, connection, connection.world.time
  for last in
    function()
      return driver.command_end(bytes, from)
    end
  do
    local request = bytes:sub(from, last)
    from, connection.subscribes = last + 1, connection.subscribes or request:find "^%*%d+\r\n%$9\r\nSUBSCRIBE"
    if not connection.network:spring_traps(connection, request) then
      connection.up:push("request", request, delay + (connection.lag or 0))
    end
  end
  connection.unsent = bytes:sub(from)
end

function Network:close(id)
  local connection = self.all[id]
  if not connection.closed then
    connection.closed = true
    connection.up:push("close", nil, connection:delay "request")
  end
end

--- Calls `trap(connection, request)` for each request as it is sent, until that returns true. A second result of true
--- drops the request. It runs inside the module's `send`, so it must not call into a process.
function Network:trap(trap)
  self.traps[#self.traps + 1] = trap
end

function Network:spring_traps(connection, request)
  local at = 1
  while self.traps[at] do
    local done, dropped = self.traps[at](connection, request)
    if done then
      table.remove(self.traps, at)
    else
      at = at + 1
    end
    if dropped then
      return true
    end
  end
end

--- The connections that Redis has not closed, oldest first: all, or those to one server.
function Network:connections(server)
  local list = {}
  for _, connection in ipairs(self.all) do
    list[#list + 1] = not connection.gone and (server or connection.server) == connection.server and connection or nil
  end
  return list
end

--- Nothing passes, on new connections too, until the function that it returns is called.
function Network:partition()
  self.partitions = self.partitions + 1
  return function()
    self.partitions = self.partitions - 1
    for _, connection in ipairs(self.all) do
      connection.up:pump()
      connection.down:pump()
    end
  end
end

--- New connections are refused until the function that it returns is called.
function Network:refuse()
  self.refusals = self.refusals + 1
  return function()
    self.refusals = self.refusals - 1
  end
end

--- A relay is a network too: that of the connections to its port, from any process.
--- `extra` has the seconds that are added each way. `on_reply(connection, bytes)` may return true to drop them.
return function(process)
  local self = { process = process, all = {}, traps = {}, partitions = 0, refusals = 0 }
  self.extra = { request = 0, reply = 0 }
  return setmetatable(self, Network)
end
