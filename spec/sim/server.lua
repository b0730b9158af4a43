-- A Redis on the virtual clock. It is a real server, which runs one request at a time and never by itself.
local driver = require "sim_driver"
local process = require "spec.support.process"

local Server = {}
Server.__index = Server

local BINARY = os.getenv "REDIS_SERVER" or "redis-server"
local LOG = os.getenv "SIM_REACH" and os.getenv "SIM_REACH" .. "/redis.log" or "log"
local PRELOAD = package.searchpath("sim_redis_preload", package.cpath)

-- Real servers serve one run after another. A restart moves to another of them, which has another run_id.
local pool = {}

local function start(name, now, arguments)
  local dir = process.temp_dir()
  local config = 'port 0\nunixsocket "%s/socket"\ndir "%s"\nlogfile "%s"\nsave ""\njemalloc-bg-thread no\n'
  local path = process.write_file(dir .. "/redis.conf", config:format(dir, dir, LOG))
  local argv = { BINARY, path, table.unpack(arguments) }
  local redis = driver.start_redis(argv, PRELOAD, dir .. "/socket", name, now)
  return { redis = redis, control = redis:connect() }
end

--- Redis's clock, in microseconds since the epoch.
function Server:time()
  return self.world.epoch + self.world.time + self.step
end

--- The same in seconds.
function Server:now()
  return self:time() / 1e6
end

local function take_real(self)
  local name = self.port .. " " .. self.restarts
  if self.arguments then
    self.real = start(name, self:time(), self.arguments)
    return
  end
  pool[name] = pool[name] or start(name, self:time(), {})
  self.real = pool[name]
  self:call("FLUSHDB", "ASYNC")
  self:call("SCRIPT", "FLUSH")
end

local function by_serial(a, b)
  return a.serial < b.serial
end

-- Gives each connection what Redis wrote to it, and returns what it wrote to ours.
local function exchange(self, fd, request)
  local output, heard, texts = self.real.redis:exchange(fd, request, self:time()), {}, {}
  for i = 1, #output, 2 do
    local connection = self.connections[output[i]]
    if connection and not texts[output[i]] then
      heard[#heard + 1] = connection
    end
    texts[output[i]] = (texts[output[i]] or "") .. output[i + 1]
    if connection and output[i + 1] == "" then
      connection.dropped = true
    end
  end
  if heard[2] then
    table.sort(heard, by_serial)
  end
  for _, connection in ipairs(heard) do
    connection:from_server(texts[connection.fd])
  end
  return texts[self.real.control]
end

-- A null is nil, or false inside an array.
local function parse(text, at)
  local kind, line, rest = text:match("^(.)([^\r]*)\r\n()", at)
  if kind == "+" or kind == ":" then
    return kind == ":" and tonumber(line) or line, rest
  elseif kind == "-" or line == "-1" then
    return nil, rest, kind == "-" and line or nil
  elseif kind == "$" then
    return text:sub(rest, rest + line - 1), rest + line + 2
  end
  local items = {}
  for i = 1, tonumber(line) do
    items[i], rest = parse(text, rest)
    items[i] = items[i] or false
  end
  return items, rest
end

local function encode(...)
  local parts = { "*" .. select("#", ...) .. "\r\n" }
  for i, word in ipairs { ... } do
    word = math.type(word) == "float" and ("%.17g"):format(word) or tostring(word)
    parts[i + 1] = "$" .. #word .. "\r\n" .. word .. "\r\n"
  end
  return table.concat(parts)
end

--- Runs a command at once, and returns its reply; or nil and a message.
function Server:try(...)
  local reply, _, message = parse(exchange(self, self.real.control, encode(...)), 1)
  return reply, message
end

--- Another connection outside the network. `send(...)` runs a command, and `take()` gives whether there is a reply or
--- message, and then what `try` would.
function Server:connect()
  local connection, input = { serial = self.world:tick() }, ""
  function connection.from_server(_, bytes)
    input = input .. bytes
  end
  function connection.send(_, ...)
    self:run(connection, encode(...))
    return true
  end
  function connection.take()
    if input == "" then
      return false
    end
    local reply, rest, message = parse(input, 1)
    input = input:sub(rest)
    return true, reply, message
  end
  return connection
end

function Server:call(command, ...)
  local reply, message = self:try(command, ...)
  if message then
    error(command .. ": " .. message, 2)
  end
  return reply
end

--- The sorted names of all keys.
function Server:keys()
  local keys = self:call("KEYS", "*")
  table.sort(keys)
  return keys
end

--- CONFIG SET, for this run alone. It outlasts a restart.
function Server:configure(name, value)
  self.settings[name] = self.settings[name] or self:call("CONFIG", "GET", name)[2]
  self.configured[name] = value
  self:call("CONFIG", "SET", name, value)
end

--- Calls `fn(request)` after each request of a client that contains `text`, before anything else happens.
function Server:watch(text, fn)
  self.watchers[#self.watchers + 1] = { text = text, fn = fn }
end

function Server:run(connection, request)
  if not connection.fd then
    connection.fd = self.real.redis:connect()
    self.connections[connection.fd] = connection
  end
  exchange(self, connection.fd, request)
  for _, watcher in ipairs(self.watchers) do
    if request:find(watcher.text, 1, true) then
      watcher.fn(request)
    end
  end
end

function Server:disconnect(connection)
  if connection.fd then
    self.real.redis:close(connection.fd)
    self.connections[connection.fd], connection.fd = nil, nil
  end
end

local function each_connection(self, fn)
  for _, its_process in ipairs(self.world.processes) do
    for _, connection in ipairs(its_process.network:connections(self)) do
      fn(connection)
    end
  end
end

--- Runs no request until `resume`.
function Server:pause()
  self.pauses = self.pauses + 1
end

function Server:resume()
  self.pauses = self.pauses - 1
  each_connection(self, function(connection)
    connection.up:pump()
  end)
end

--- Resets every connection, and refuses new ones until `start`.
function Server:stop()
  self.down = true
  each_connection(self, function(connection)
    connection:reset()
  end)
end

--- What `start` can be given later, to lose all that came after.
function Server:snapshot()
  local entries = {}
  for i, key in ipairs(self:keys()) do
    local left = self:call("PTTL", key)
    entries[i] = { key, left < 0 and 0 or math.floor(self:time() / 1000) + left, self:call("DUMP", key), "ABSTTL" }
  end
  return entries
end

function Server:dispose()
  for _, connection in pairs(self.connections) do
    self:disconnect(connection)
  end
  if self.arguments then
    return self.real.redis:stop()
  end
  for name, value in pairs(self.settings) do
    self:call("CONFIG", "SET", name, value)
  end
  self.settings = {}
end

--- Starts again with another run_id, no scripts, and all its data; or with only that of `snapshot`, such as `{}`.
function Server:start(snapshot)
  snapshot = snapshot or self:snapshot()
  self:stop()
  self:dispose()
  self.restarts, self.down = self.restarts + 1, false
  take_real(self)
  for _, entry in ipairs(snapshot) do
    self:call("RESTORE", table.unpack(entry))
  end
  for name, value in pairs(self.configured) do
    self:configure(name, value)
  end
end

--- Moves the data to another server, as when a slot migrates. The old one stays up for the connections that it has, and
--- hangs up on a request that names a key. It ends when the function that this returns is called.
function Server:move()
  local snapshot, former = self:snapshot(), setmetatable({}, Server)
  for name, value in pairs(self) do
    former[name] = value
  end
  each_connection(self, function(connection)
    connection.server = former
  end)
  self.connections, self.settings = {}, {}
  self.formers[#self.formers + 1], former.formers, former.pauses = former, {}, 0
  function former.run(_, connection, request)
    local command = request:match "^%*%d+\r\n%$%d+\r\n(%a+)"
    local keyless = command:find "^EVAL" and request:find "^%*%d+\r\n%$%d+\r\n%a+\r\n%$40\r\n%x+\r\n%$1\r\n0\r\n"
    if keyless or command:find "SUBSCRIBE" or command == "PING" or command == "TIME" then
      return Server.run(former, connection, request)
    end
    connection:reset()
  end
  self:start(snapshot)
  return function()
    former:stop()
  end
end

--- `step` is how far its clock has been set forward, in microseconds. `replicas` is how many answer WAIT, and
--- `listed_replicas`, if set, how many INFO shows.
return function(world, port, arguments)
  local self = { world = world, port = port, arguments = arguments, url = "redis://127.0.0.1:" .. port }
  self.step, self.restarts, self.pauses, self.replicas = 0, 0, 0, 0
  self.connections, self.watchers, self.settings, self.configured, self.formers = {}, {}, {}, {}, {}
  take_real(setmetatable(self, Server))
  return self
end
