-- A minimal blocking Redis client, so that specs look at the server without going through redlatch.
local socket = require "socket"

local resp = {}

local Connection = {}
Connection.__index = Connection

--- Returns a connection to a loopback port, or nil and a message.
function resp.connect(port)
  local tcp = assert(socket.tcp4())
  tcp:settimeout(10)
  local connected, message = tcp:connect("127.0.0.1", port)
  if not connected then
    tcp:close()
    return nil, message
  end
  tcp:setoption("tcp-nodelay", true)
  return setmetatable({ socket = tcp }, Connection)
end

function Connection:send(...)
  local parts = { "*" .. select("#", ...) .. "\r\n" }
  for i, argument in ipairs { ... } do
    local text = type(argument) == "number" and ("%.17g"):format(argument) or argument
    parts[i + 1] = "$" .. #text .. "\r\n" .. text .. "\r\n"
  end
  return self.socket:send(table.concat(parts))
end

--- The next reply, or nil and a message. A null is nil, or false inside an array.
function Connection:receive()
  local line, failure = self.socket:receive "*l"
  if not line then
    return nil, failure
  end
  local kind, rest = line:sub(1, 1), line:sub(2)
  if kind == "+" then
    return rest
  elseif kind == "-" then
    return nil, rest
  elseif kind == ":" then
    return tonumber(rest)
  elseif rest == "-1" then
    return nil
  elseif kind == "$" then
    local bulk, message = self.socket:receive(tonumber(rest) + 2)
    return bulk and bulk:sub(1, -3), message
  end
  local items = {}
  for i = 1, assert(kind == "*" and tonumber(rest), line) do
    items[i] = self:receive() or false
  end
  return items
end

--- Runs a command and returns its reply, or nil and a message.
function Connection:try(...)
  local sent, message = self:send(...)
  if not sent then
    return nil, message
  end
  return self:receive()
end

--- Runs a command through `target:try` and returns its reply. Raises on an error.
function resp.call(target, command, ...)
  local reply, message = target:try(command, ...)
  if message then
    error(command .. ": " .. message, 2)
  end
  return reply
end

Connection.call = resp.call

--- Whether there is something to read, which on an idle connection means that the server has closed it.
function Connection:readable()
  return #socket.select({ self.socket }, nil, 0) > 0
end

function Connection:close()
  self.socket:close()
end

return resp
