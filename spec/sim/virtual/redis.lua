-- spec/support/redis.lua, on virtual time.
local real = require "spec.support.redis"
local resp = require "spec.support.resp"
local stage = require "spec.sim.virtual.stage"
local wait = require "spec.support.wait"

local redis = { binary = real.binary }

local Server = { call = resp.call }
Server.__index = Server

function redis.start(arguments, options)
  assert(not options, "a simulated server takes no options")
  local world = stage.world()
  world.last_server = world.last_server + 1
  local server = world:server(world.last_server, { table.unpack(arguments or {}) })
  local self = { server = server, port = server.port, url = server.url, address = "127.0.0.1:" .. server.port }
  return setmetatable(self, Server)
end

function Server:restart(arguments)
  for _, argument in ipairs(arguments or {}) do
    table.insert(self.server.arguments, argument)
  end
  self:stop()
  self.server:start {}
  return self
end

function Server:stop()
  self:signal "CONT"
  self.server:stop()
end

function Server:signal(name)
  if name == "KILL" then
    self:stop()
  elseif (name == "STOP") == (self.server.pauses == 0) then
    self.server[name == "STOP" and "pause" or "resume"](self.server)
  end
end

-- What clients have sent before this call arrives before it, as on loopback.
function Server:try(...)
  self.server.world:sleep(0.0002)
  if self.server.down then
    return nil, "connection refused"
  end
  return self.server:try(...)
end

function Server:connect()
  local connection = self.server:connect()
  function connection.receive()
    return table.unpack(wait.poll(function()
      local taken, reply, message = connection:take()
      return taken and { reply, message }
    end, 10) or { nil, "timeout" }, 1, 2)
  end
  function connection.try(_, ...)
    connection:send(...)
    return connection:receive()
  end
  function connection.close()
    self.server:disconnect(connection)
  end
  connection.call = resp.call
  return connection
end

function Server:info(field)
  local value = self:call("INFO", "everything"):match("\n" .. field:gsub("%p", "%%%0") .. ":([^\r]*)")
  return value and (tonumber(value) or value)
end

function Server:keys()
  self:call "PING"
  return self.server:keys()
end

function Server:commands_during(fn)
  local commands, recording = {}, true
  self.server:watch("", function(request)
    local words, at = {}, request:match "^%*%d+\r\n()"
    while recording and at <= #request do
      local length, from = request:match("^%$(%d+)\r\n()", at)
      words[#words + 1] = ("%q"):format(request:sub(from, from + length - 1)):gsub("\\\n", "\\n")
      at = from + length + 2
    end
    commands[#commands + 1] = recording and table.concat(words, " ") or nil
  end)
  fn()
  self:call "PING"
  recording = false
  return commands
end

return redis
