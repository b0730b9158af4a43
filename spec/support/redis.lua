-- Private Redis servers on loopback. REDIS_SERVER names the binary.
local process = require "spec.support.process"
local resp = require "spec.support.resp"
local wait = require "spec.support.wait"

local redis = { connect = resp.connect, binary = os.getenv "REDIS_SERVER" or "redis-server" }

local Server = {}
Server.__index = Server

local CONFIG = 'bind 127.0.0.1\nport %d\ndir "%s"\nsave ""\n%s\n'

--- Starts a server with extra command-line `arguments`. Options: `port`, `config` (more lines for its configuration
--- file), `password` (what `call` authenticates with) and `env` (added variables).
function redis.start(arguments, options)
  options = options or {}
  local port, dir = options.port or process.free_port(), process.temp_dir()
  local config = process.write_file(dir .. "/redis.conf", CONFIG:format(port, dir, options.config or ""))
  local self = setmetatable({
    port = port,
    dir = dir,
    address = "127.0.0.1:" .. port,
    url = "redis://127.0.0.1:" .. port,
    password = options.password,
    env = options.env,
    argv = { redis.binary, config },
  }, Server)
  return self:restart(arguments)
end

--- Starts the server on its port and folder, killing it first if it runs. `arguments` join the earlier ones.
function Server:restart(arguments)
  self:stop()
  for _, argument in ipairs(arguments or {}) do
    self.argv[#self.argv + 1] = argument
  end
  self.process = process.spawn(self.argv, { env = self.env })
  self.pid = self.process.pid
  wait.for_(function()
    if self.process:status() then
      error("Redis did not start:\n" .. self.process:output())
    end
    local pong, message = self:try "PING"
    return pong or message:match "^%u%u+" and not message:match "^LOADING"
  end, 20, "Redis to answer")
  return self
end

--- Kills the server, as a crash would.
function Server:stop()
  if self.process then
    self.process:signal "KILL"
    self.process:wait()
  end
  self:disconnect()
end

function Server:signal(name)
  self.process:signal(name)
end

function Server:disconnect()
  if self.connection then
    self.connection:close()
    self.connection = nil
  end
end

--- A connection of the caller's own, or nil and a message.
function Server:connect()
  local connection, message = resp.connect(self.port)
  if connection and self.password then
    connection:try("AUTH", self.password)
  end
  return connection, message
end

--- Runs a command and returns its reply, or nil and a message.
function Server:try(...)
  if self.connection and self.connection:readable() then
    self:disconnect()
  end
  local reply, message
  if not self.connection then
    self.connection, message = self:connect()
  end
  if self.connection then
    reply, message = self.connection:try(...)
  end
  if message == "timeout" then
    self:disconnect()
  end
  return reply, message
end

--- Runs a command and returns its reply. Raises on an error.
Server.call = resp.call

--- One field of INFO, as a number where it is one.
function Server:info(field)
  local text = self:call("INFO", "everything")
  local _, colon = text:find("\n" .. field .. ":", 1, true)
  local value = colon and text:match("[^\r]*", colon + 1)
  return value and (tonumber(value) or value)
end

--- The sorted names of all keys.
function Server:keys()
  local keys = self:call("KEYS", "*")
  table.sort(keys)
  return keys
end

--- Runs `fn` and returns what clients sent meanwhile, as MONITOR lines from the command name on. Commands that
--- scripts ran are left out, and so is the INFO that a client sends along with its calls about once a second.
function Server:commands_during(fn)
  local monitor, marker = assert(self:connect()), "end of the recording"
  monitor:call "MONITOR"
  fn()
  self:call("ECHO", marker)
  local commands = {}
  repeat
    local source, command = assert(monitor:receive()):match '^%S+ %[%d+ (.-)%] (".*)'
    if source ~= "lua" and command ~= '"INFO" "replication"' and command ~= '"INFO" "memory"' then
      commands[#commands + 1] = command
    end
  until command:find(marker, 1, true)
  monitor:close()
  commands[#commands] = nil
  return commands
end

return redis
