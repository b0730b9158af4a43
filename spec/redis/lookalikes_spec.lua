-- Servers and proxies that speak Redis's protocol. Those that no package offers are played by a relay, which answers
-- as their source code does.
local expect = require "spec.support.expect"
local fixture = require "spec.redis.fixture"
local process = require "spec.support.process"
local redis = require "spec.support.redis"
local relay = require "spec.support.relay"
local resp = require "spec.support.resp"
local sentinel = require "spec.support.sentinel"
local wait = require "spec.support.wait"

local own, connect, refusal = fixture.own, fixture.connect, fixture.refusal

local function bulk(text)
  return ("$%d\r\n%s\r\n"):format(#text, text)
end

local function array(...)
  local words = {}
  for i, word in ipairs { ... } do
    words[i] = bulk(word)
  end
  return ("*%d\r\n%s"):format(#words, table.concat(words))
end

local function answering(server, match, reply)
  local stand_in = own(relay.start(server.port))
  stand_in:answer { match = match, reply = reply, times = 1000 }
  return stand_in
end

local function start_twemproxy(server, settings)
  local port = process.free_port()
  local config = "pool:\n  listen: 127.0.0.1:%d\n  redis: true\n%s  servers:\n   - %s:1\n"
  local path = process.write_file(process.temp_dir() .. "/pool.yml", config:format(port, settings, server.address))
  own(process.spawn { "nutcracker", "-c", path, "-a", "127.0.0.1", "-s", process.free_port() })
  wait
    .for_(function()
      return resp.connect(port)
    end, 20, "twemproxy")
    :close()
  return "127.0.0.1:" .. port
end

describe("a server that is almost Redis", function()
  fixture.clean_up_after_each()

  it("is refused by name if it is twemproxy, with a password or without", function()
    local server = own(redis.start())
    expect.contains("twemproxy", refusal("config", { url = start_twemproxy(server, "") }))
    local guarded = start_twemproxy(server, "  redis_auth: secret\n")
    expect.contains("twemproxy", refusal("config", { url = guarded, password = "secret" }))
    expect.contains("twemproxy", expect.failure("config", connect({ url = guarded, password = "secret" }):check()))
    assert.same({}, server:keys())
  end)

  it("is not taken for twemproxy because it hangs up for a while", function()
    local flaky = own(relay.start(own(redis.start()).port))
    flaky:swallow_reply { match = "HELLO", times = 4 }
    assert(connect({ url = flaky.url, io_timeout = 10 }):lock("job"):try())
    assert.equal(4, flaky:stats().fired)
  end)

  it("is refused by name if it is Garnet", function()
    local server = own(redis.start())
    local garnet = answering(server, "HELLO", array("server", "redis", "garnet_version", "2.1.2", "mode", "standalone"))
    expect.contains("Garnet", refusal("config", { url = garnet.url }))
    assert.same({}, server:keys())
  end)

  it("is refused by name if only its INFO shows that it is Kvrocks or Garnet", function()
    local server = own(redis.start())
    for name, field in pairs { Kvrocks = "kvrocks_version:2.14.0", Garnet = "garnet_version:2.1.2" } do
      local stand_in = answering(server, "HELLO", bulk("# Server\r\n" .. field .. "\r\n"))
      expect.contains(name, refusal("config", { url = stand_in.url }))
    end
  end)

  it("is refused if it is a 32-bit build, also where INFO is hidden", function()
    local server = own(redis.start({}, { config = 'rename-command INFO ""' }))
    for match, reply in pairs { HELLO = "# Server\r\narch_bits:32\r\n", ["string.format"] = "-2147483648" } do
      expect.contains("32-bit", refusal("config", { url = answering(server, match, bulk(reply)).url }))
    end
    assert.same({}, server:keys())
  end)

  it("is named by check() if it is Dragonfly", function()
    local info = bulk "# Server\r\nredis_version:7.4.0\r\ndragonfly_version:df-v1.30.0\r\n"
    local finding = assert(connect(answering(own(redis.start()), bulk "server", info).url):check())[1]
    assert.equal("server", finding.code)
    expect.contains("disable-atomicity", finding.message)
  end)

  for name, reply in pairs {
    ["gives no config-epoch, as Redis Enterprise's does"] = array("name", "locks", "flags", "master"),
    ["does not know SENTINEL MASTER"] = "-ERR unknown subcommand\r\n",
  } do
    it("serves as a sentinel if it " .. name, function()
      local group = own(sentinel.start())
      local service = answering(group.sentinels[1], bulk "MASTER", reply)
      assert(connect({ sentinel = { master = "locks", service.address } }):lock("job"):try())
      assert.equal(1, group:call("EXISTS", "job"))
      assert.is_true(service:stats().fired > 0)
    end)
  end

  for reply, cause in pairs {
    ["ERR invalid password"] = "password is wrong",
    ["ERR Client sent AUTH, but no password is set"] = "takes none",
    ["ERR unknown command 'AUTH', with args beginning with: 'hunter2'"] = "takes none",
    ["ERR wrong number of arguments for 'auth' command"] = "only a password",
    ["ERR the token hunter2 has expired"] = "refused the username or password",
  } do
    it("has the cause named when it answers AUTH with " .. reply, function()
      local url = answering(own(redis.start()), "AUTH", "-" .. reply .. "\r\n").url
      local message = refusal("auth", { url = url, username = "app", password = "hunter2" })
      expect.contains(cause, message)
      assert.not_matches("hunter2", message)
    end)
  end
end)
