local certificates = require "spec.support.certificates"
local cluster = require "spec.support.cluster"
local expect = require "spec.support.expect"
local fixture = require "spec.redis.fixture"
local peer = require "spec.support.peer"
local primitives = require "spec.support.primitives"
local process = require "spec.support.process"
local relay = require "spec.support.relay"
local sentinel = require "spec.support.sentinel"
local socket = require "socket"
local wait = require "spec.support.wait"

local own, connect, refusal = fixture.own, fixture.connect, fixture.refusal

describe("TLS", function()
  local authority, server, impostor
  fixture.clean_up_after_each()

  local function trusting(url, tls)
    tls = tls or {}
    tls.ca_file = tls.ca_file or authority.ca_file
    return { url = url, tls = tls }
  end

  lazy_setup(function()
    authority = certificates.authority()
    server, impostor = authority:start_redis(), authority:start_redis({}, { names = "DNS:other.test" })
  end)

  lazy_teardown(function()
    server:stop()
    impostor:stop()
  end)

  it("accepts a certificate for the address or the name in the URL", function()
    assert.equal("PONG", connect(trusting(server.url)):call "PING")
    assert.equal("PONG", connect(trusting("rediss://localhost:" .. server.tls_port)):call "PING")
  end)

  it("is turned on by ssl=True in one of Azure's connection strings", function()
    expect.contains("certificate", refusal("tls", { url = server.address .. ",ssl=True", io_timeout = 30 }))
    expect.contains("cache.test:6380", tostring(connect "cache.test,password=x,ssl=True"))
    local url = impostor.address .. ",ssl=True,sslHost=other.test,abortConnect=False"
    assert.equal("PONG", connect(trusting(url)):call "PING")
  end)

  it("refuses a certificate from an authority that it was not told to trust", function()
    -- Reading the system's authorities can take seconds under a sanitizer.
    assert.matches("certificate", refusal("tls", { url = server.url, io_timeout = 30 }))
    assert.matches("certificate", refusal("tls", trusting(server.url, { ca_file = certificates.authority().ca_file })))
  end)

  it("refuses a trusted certificate for another name", function()
    assert.matches("mismatch", refusal("tls", trusting(impostor.url)))
    assert.matches("mismatch", refusal("tls", trusting("rediss://localhost:" .. impostor.tls_port)))
    assert.same({}, impostor:keys())
  end)

  it("checks the certificate against server_name where that is given", function()
    assert.equal("PONG", connect(trusting(impostor.url, { server_name = "other.test" })):call "PING")
    refusal("tls", trusting(server.url, { server_name = "other.test" }))
  end)

  it("takes a name with a final dot, and names and paths that end in a newline", function()
    assert.equal("PONG", connect(trusting(impostor.url, { server_name = "other.test." })):call "PING")
    local tls = { server_name = "other.test\n", ca_file = authority.ca_file .. "\r\n" }
    assert.equal("PONG", connect(trusting(impostor.url, tls)):call "PING")
    assert.matches("mismatch", refusal("tls", trusting(server.url, { server_name = "other.test." })))
  end)

  it("obeys what other clients' URLs say about checking", function()
    for _, ending in ipairs {
      "?ssl_cert_reqs=none",
      "/0?ssl_cert_reqs=CERT_NONE&socket_timeout=5",
      "?skip_verify=true",
      "?verifyPeer=NONE",
      "/#insecure",
      "?ssl_check_hostname=False&ssl_ca_certs=" .. authority.ca_file,
      "?verifyPeer=CA&ssl_ca_certs=" .. authority.ca_file,
    } do
      assert.equal("PONG", connect(impostor.url .. ending):call "PING", ending)
    end
    local trusted, untrusted =
      "&ssl_ca_certs=" .. authority.ca_file, "&ssl_ca_certs=" .. certificates.authority().ca_file
    assert.matches("mismatch", refusal("tls", { url = impostor.url .. "?ssl_cert_reqs=required" .. trusted }))
    refusal("tls", { url = impostor.url .. "?ssl_check_hostname=false" .. untrusted })
    refusal("tls", { url = impostor.url .. "?ssl_cert_reqs=none" .. trusted, tls = { verify = true } })
  end)

  it("keeps to a higher minimum version that the system sets", function()
    local old = own(authority:start_redis({}, { config = 'tls-protocols "TLSv1.2"' }))
    local function code_under(version)
      local settings = "openssl_conf = a\n[a]\nssl_conf = b\n[b]\nsystem_default = c\n[c]\nMinProtocol = " .. version
      local env = { OPENSSL_CONF = process.write_file(process.temp_dir() .. "/openssl.cnf", settings .. "\n") }
      return own(peer.start_with({ env = env }, function(options)
        return select(3, assert(require("redlatch").new(options)):call "PING") or "none"
      end, trusting(old.url))):join()
    end
    assert.equal("none", code_under "TLSv1.2")
    assert.equal("tls", code_under "TLSv1.3")
  end)

  it("checks nothing with verify = false", function()
    assert.equal("PONG", connect({ url = impostor.url, tls = { verify = false } }):call "PING")
  end)

  it("checks the name again when the command, renewal and subscriber links reconnect", function()
    local endpoint = own(relay.start(server.tls_port))
    local options = trusting("rediss://" .. endpoint.address)
    options.lease = 5
    local hold = assert(connect(options):lock("swapped"):try())
    local waiter = own(peer.start(function(its_options)
      return select(2, assert(redlatch.new(its_options)):lock("swapped"):acquire(10))
    end, options))
    fixture.await_subscriber(server)

    impostor:call("CONFIG", "RESETSTAT")
    assert.is_true(hold:valid())
    endpoint:switch(impostor.tls_port)
    endpoint:reset()
    expect.contains("mismatch", (waiter:join()))
    assert.is_true(hold:await_lost(10))
    for command in impostor:call("INFO", "commandstats"):gmatch "cmdstat_(%a+)" do
      assert.is_true(command == "config" or command == "info", command)
    end
  end)

  it("sends the server's name in the handshake, and gives up on silence in time", function()
    local port = process.free_port()
    local listener = assert(socket.bind("127.0.0.1", port))
    finally(function()
      listener:close()
    end)
    local options = trusting("rediss://127.0.0.1:" .. port, { server_name = "wanted.test" })
    options.io_timeout = 0.3
    expect.contains("TLS", select(2, connect(options):lock("job"):try()))
    local connection = assert(listener:accept())
    connection:settimeout(0.1)
    local hello, _, partial = connection:receive "*a"
    connection:close()
    expect.contains("wanted.test", hello or partial)
  end)

  it("says so when the server wants a client certificate", function()
    local strict = own(authority:start_redis { "--tls-auth-clients", "yes" })
    assert.matches("certificate", refusal("tls", trusting(strict.url)))
  end)

  for _, field in ipairs { "ca_file", "cert_file", "key_file" } do
    it(("names a %s that cannot be read"):format(field), function()
      for _, path in ipairs { server.dir .. "/missing.pem", server.dir .. "/redis.conf" } do
        local tls = authority:issue()
        tls[field] = path
        expect.contains(path, refusal("tls", trusting(server.url, tls)))
      end
    end)
  end

  it("names TLS as the cause when the port is plain, while other locks stay renewed", function()
    local options = trusting(server.url)
    options.lease = 1
    local hold = assert(connect(options):lock("renewed"):try())
    options = trusting("rediss://127.0.0.1:" .. server.port)
    options.io_timeout = 1.5
    expect.contains("TLS", refusal("tls", options))
    assert.is_true(hold:valid())
  end)

  it("suggests TLS when a plain client meets a TLS port", function()
    local client = connect { url = "redis://" .. server.address, io_timeout = 0.5 }
    local seconds, hold, message = wait.timed(function()
      return client:lock("job"):try()
    end)
    assert.is_nil(hold)
    expect.contains("TLS", message)
    expect.between(0, 2.5, seconds)
  end)

  it("does not kill the process when links are reset in mid-write", function()
    local endpoint = own(relay.start(server.tls_port))
    local writer = own(peer.start(function(options)
      local client, value = assert(redlatch.new(options)), ("x"):rep(8 * 1024 * 1024)
      for _ = 1, 5 do
        assert(client:call "PING")
        say()
        hear()
        client:call("SET", "large", value)
      end
      return client:call "PING"
    end, trusting("rediss://" .. endpoint.address)))
    for round = 1, 5 do
      writer:hear()
      endpoint:silence()
      writer:tell()
      wait.sleep(0.03 * round)
      assert.is_true(endpoint:reset() > 0)
    end
    assert.equal("PONG", writer:join())
  end)

  it("covers the sentinels and the primary that they name", function()
    local group = own(sentinel.start { authority = authority })
    primitives.exercise(primitives.lock, group:options { replicas = 1 }, "job")
  end)

  it("covers every node of a cluster", function()
    local nodes = own(cluster.start { authority = authority })
    for _, node in ipairs(nodes.nodes) do
      local options = nodes:options { cluster = { nodes.addresses[1] } }
      primitives.exercise(primitives.lock, options, nodes:name_on(node, "job"))
    end
  end)

  it("is refused by a build without OpenSSL, which says how to rebuild #heavy", function()
    local build = os.getenv "REDLATCH_BUILD" .. "/no-tls"
    local make = { "make", "-j2", "build", "LUA=lua5.4", "SANITIZE=", "TLS=no", "CFLAGS=-O0", "BUILD=" .. build }
    local status, output = process.run(make, { timeout = 240, env = { MAKEFLAGS = "" } })
    assert.equal(0, status, output)
    assert.not_matches("libssl", select(2, process.run { "readelf", "-d", build .. "/lua5.4/redlatch/core.so" }))
    local source = [[
      local redlatch, secure_url, plain_url = require "redlatch", ...
      print(assert(redlatch.new(plain_url)):call "PING")
      print(redlatch.new(secure_url))
    ]]
    local child = process.lua(source, {
      interpreter = "lua5.4",
      env = { LUA_CPATH = build .. "/lua5.4/?.so" },
      args = { server.url, "redis://127.0.0.1:" .. server.port },
    })
    assert.equal("PONG", child:read_line())
    assert.matches("^nil\t.*OpenSSL.*\tconfig$", child:read_line())
  end)
end)
