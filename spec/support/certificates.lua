-- Throwaway certificate authorities, made with the openssl command, and Redis servers that use them.
local process = require "spec.support.process"
local redis = require "spec.support.redis"

local certificates = {}

local Authority = {}
Authority.__index = Authority

local REQUEST = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"

local function make_certificate(subject, arguments)
  local dir = process.temp_dir()
  local files, argv = { cert_file = dir .. "/cert.pem", key_file = dir .. "/key.pem" }, {}
  for word in REQUEST:gmatch "%S+" do
    argv[#argv + 1] = word
  end
  for _, words in ipairs { { "-subj", subject, "-out", files.cert_file, "-keyout", files.key_file }, arguments } do
    for _, word in ipairs(words) do
      argv[#argv + 1] = word
    end
  end
  local status, output = process.run(argv)
  assert(status == 0, output)
  -- nginx's workers run as another user.
  assert(process.run { "chmod", "a+r", files.key_file } == 0)
  return files
end

--- A new authority. Clients trust it through its `ca_file`.
function certificates.authority()
  local files = make_certificate("/CN=redlatch test authority", {})
  return setmetatable({ ca_file = files.cert_file, key_file = files.key_file }, Authority)
end

--- Returns `{ cert_file, key_file }` for OpenSSL's list of `names`, by default both names of the loopback address.
function Authority:issue(names)
  -- stylua: ignore
  return make_certificate("/CN=redlatch test", {
    "-CA", self.ca_file, "-CAkey", self.key_file,
    "-addext", "basicConstraints=CA:FALSE",
    "-addext", "subjectAltName=" .. (names or "DNS:localhost,IP:127.0.0.1"),
  })
end

local CONFIG = [[
tls-port %d
tls-cert-file "%s"
tls-key-file "%s"
tls-ca-cert-file "%s"
tls-auth-clients no
%s]]

--- Like `redis.start`, with `options.names` as for `issue`. The server's `url`, `address` and `tls_port` are those of
--- TLS. Its `port` stays plain, for `call`.
function Authority:start_redis(arguments, options)
  options = options or {}
  local files, tls_port = self:issue(options.names), process.free_port()
  local config = CONFIG:format(tls_port, files.cert_file, files.key_file, self.ca_file, options.config or "")
  local server = redis.start(arguments, { config = config, password = options.password })
  server.tls_port, server.address = tls_port, "127.0.0.1:" .. tls_port
  server.url = "rediss://" .. server.address
  return server
end

--- Starts a server with TLS from `authority`, or a plain one if that is nil.
function certificates.start_redis(authority, arguments, options)
  if authority then
    return authority:start_redis(arguments, options)
  end
  return redis.start(arguments, options)
end

return certificates
