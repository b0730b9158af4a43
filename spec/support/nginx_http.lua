-- A small HTTP client for loopback servers. Sending and receiving are separate, so a spec can leave requests in flight.
local socket = require "socket"

local http = {}

local TIMEOUT = 20

local Request = {}
Request.__index = Request

--- Waits for the whole response. Returns its body, status and headers (by lower-case name), or nil and the cause.
function Request:receive(timeout)
  self.socket:settimeout(timeout or TIMEOUT)
  local response, err = self.socket:receive("*a")
  self.socket:close()
  if not response then
    return nil, err
  end
  local status, head, body = response:match("^HTTP/1%.%d (%d+)(.-\r\n)\r\n(.*)$")
  if not status then
    return nil, "not an HTTP response: " .. response
  end
  local headers = {}
  for name, value in head:gmatch("\n([^:\r]+): ([^\r]*)") do
    headers[name:lower()] = value
  end
  return body, tonumber(status), headers
end

--- Hangs up without reading the response.
function Request:abort()
  self.socket:close()
end

--- Sends a GET, or a POST if there is a body. HTTP/1.0 makes the response end with the connection.
function http.send(port, path, body)
  local connection = assert(socket.connect("127.0.0.1", port))
  local head = ("%s %s HTTP/1.0\r\nHost: 127.0.0.1:%d\r\n"):format(body and "POST" or "GET", path, port)
  if body then
    head = head .. ("Content-Type: application/x-www-form-urlencoded\r\nContent-Length: %d\r\n"):format(#body)
  end
  assert(connection:send(head .. "\r\n" .. (body or "")))
  return setmetatable({ socket = connection }, Request)
end

--- Sends a request and returns the body, status and headers of its response.
function http.request(port, path, body)
  return assert(http.send(port, path, body):receive())
end

--- Sends `count` requests, `at_a_time` of them in flight. Returns how often each trimmed response body was seen.
function http.crowd(port, path, count, at_a_time)
  local in_flight, seen = {}, {}
  for i = 1, count + at_a_time do
    local oldest = in_flight[i - at_a_time]
    if oldest then
      local body = assert(oldest:receive()):match("^(.-)%s*$")
      seen[body] = (seen[body] or 0) + 1
    end
    in_flight[i] = i <= count and http.send(port, path) or nil
  end
  return seen
end

function http.is_listening(port)
  local connection = socket.connect("127.0.0.1", port)
  return connection ~= nil and connection:close() == 1
end

return http
