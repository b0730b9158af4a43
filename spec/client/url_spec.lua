local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local process = require "spec.support.process"
local redlatch = require "redlatch"

describe("a URL", function()
  local rig = fixture()

  local function fill(template)
    return (template:gsub("PORT", rig.server.port))
  end

  local function whoami(options)
    local info = assert(rig.client(options):call("CLIENT", "INFO"))
    return { user = info:match " user=(%S+)", db = tonumber(info:match " db=(%d+)") }
  end

  for template, db in pairs {
    ["redis://127.0.0.1:PORT"] = 0,
    ["REDIS://127.0.0.1:PORT/"] = 0,
    ["redis://127.0.0.1:PORT/3"] = 3,
    ["redis://127.0.0.1:PORT/3/"] = 3,
    [" redis://127.0.0.1:PORT/3\r\n"] = 3,
    ["redis://localhost:PORT"] = 0,
    ["127.0.0.1:PORT"] = 0,
    ["localhost:PORT"] = 0,
    ["tcp://127.0.0.1:PORT?database=3&timeout=5s&clientName=shop"] = 3,
    ["redis://127.0.0.1:PORT/3?family=0"] = 3,
    ["redis://127.0.0.1:PORT/3?ssl_cert_reqs=none&health_check_interval=2&decode_responses=True"] = 3,
    ["redis://127.0.0.1:PORT/3?dial_timeout=3&pool_size=10&max_retries=2&protocol=3"] = 3,
  } do
    it("works as " .. template:gsub("%s", "_"), function()
      assert.same({ user = "default", db = db }, whoami { url = fill(template) })
    end)
  end

  it("carries a password, percent-encoded or not, with or without a user", function()
    rig.server:call("ACL", "SETUSER", "shop", "on", ">p@ss/w:rd%", "+@all", "~*")
    rig.server:call("ACL", "SETUSER", "default", "resetpass", ">secret", ">a@b")
    assert.equal("shop", whoami({ url = fill "redis://shop:p%40ss%2fw%3Ard%25@127.0.0.1:PORT" }).user)
    for _, credentials in ipairs { ":secret", "secret", "default:secret", ":a@b" } do
      assert.equal("default", whoami({ url = fill("redis://" .. credentials .. "@127.0.0.1:PORT") }).user)
    end
  end)

  it("carries a password in its query, whatever that holds", function()
    rig.server:call("ACL", "SETUSER", "shop", "on", ">p@ss:1/2?x", ">a&b", "+@all", "~*")
    rig.server:call("ACL", "SETUSER", "default", "resetpass", ">p@ss")
    for query, user in pairs {
      ["?password=p@ss"] = "default",
      ["/0?db=0&password=p@ss"] = "default",
      ["?username=shop&password=p@ss:1/2?x"] = "shop",
      ["?password=a%26b&username=shop"] = "shop",
    } do
      assert.equal(user, whoami({ url = fill("redis://127.0.0.1:PORT" .. query) }).user)
    end
  end)

  it("carries a password before the host that looks like settings", function()
    for _, password in ipairs { "a?b", "a?b=c", "a,b=c", "a,b", "a#b/c" } do
      rig.server:call("ACL", "SETUSER", "shop", "on", "resetpass", ">" .. password, "+@all", "~*")
      local url = fill("redis://shop:" .. password .. "@127.0.0.1:PORT?db=1")
      assert.same({ user = "shop", db = 1 }, whoami { url = url })
    end
  end)

  it("may be one of Azure's connection strings, whose password has no escapes", function()
    rig.server:call("ACL", "SETUSER", "shop", "on", ">p@%41?+/=", "+@all", "~*")
    local url = fill "127.0.0.1:PORT,user=shop,password=p@%41?+/=,ssl=False, abortConnect=False,defaultDatabase=2,"
    assert.same({ user = "shop", db = 2 }, whoami { url = url })
  end)

  it("keeps its credentials when the options are empty, as from a variable that is not set", function()
    rig.server:call("ACL", "SETUSER", "shop", "on", ">secret", "+@all", "~*")
    assert.equal("shop", whoami({ url = fill "redis://shop:secret@127.0.0.1:PORT", username = "", password = "" }).user)
  end)

  it("is not taken for a list, nor is the address of a sentinel or a cluster node", function()
    local both = "a:6379,b:6379"
    for _, options in ipairs { both, { cluster = { both } }, { sentinel = { master = "locks", both } } } do
      expect.contains("several addresses", expect.failure("config", redlatch.new(options)))
    end
  end)

  it("gives way to options", function()
    rig.server:call("ACL", "SETUSER", "shop", "on", ">secret", "+@all", "~*")
    local options = { url = fill "redis://old:old@127.0.0.1:PORT/1", username = "shop", password = "secret", db = 2 }
    assert.same({ user = "shop", db = 2 }, whoami(options))
  end)

  it("names a Unix socket", function()
    local path = process.temp_dir() .. "/redis.sock"
    rig.server:restart { "--unixsocket", path }
    local lock = rig.client({ url = "unix://" .. path, lease = 0.9 }):lock "job"
    local hold = assert(lock:try())
    expect.failure("timeout", lock:acquire { wait = 1.1, owner = "other" })
    assert.equal(1, rig.server:call("EXISTS", "job"))
    assert.is_true(hold:release())
  end)

  it("names an IPv6 address in brackets", function()
    -- The IPv4-mapped form needs no IPv6 address on the loopback interface.
    assert.same({ user = "default", db = 2 }, whoami { url = fill "redis://[::ffff:127.0.0.1]:PORT/2" })
  end)

  for url, cause in pairs {
    [""] = "",
    ["http://127.0.0.1:1"] = "scheme",
    ["redis://127.0.0.1:0"] = "port",
    ["redis://127.0.0.1:65536"] = "port",
    ["redis://127.0.0.1:12ab"] = "port",
    ["redis://127.0.0.1:1/first"] = "database",
    ["redis://127.0.0.1:1/-1"] = "database",
    ["redis://127.0.0.1:1/99999999999999999999"] = "database",
    ["redis://[::1:1"] = "IPv6",
    ["redis://::1:1"] = "IPv6",
    ["redis://:hunter2@:1"] = "host",
    ["redis://:hunter2%zz@127.0.0.1:1"] = "%",
    ["redis://:hunter2@127.0.0.1:1?sentinelMasterId=main"] = "not understood",
    ["rediss://:hunter2@127.0.0.1:1?ssl_cert_reqs=nope"] = "ssl_cert_reqs",
    ["redis://127.0.0.1\0.test:1"] = "",
    ["redis://127.0.0.1:1?auth=p@hunter2"] = "query",
    ["redis://127.0.0.1:1?password=p&hunter2"] = "%26",
    ["redis://127.0.0.1:1x?password=p@hunter2"] = "port",
    ["redis://127.0.0.1:1?ssl&password=p@hunter2"] = "password is out of place",
    ["redis://127.0.0.1:1;Password=p@hunter2"] = "password is out of place",
    ["redis-cli -h 127.0.0.1 -a p@hunter2"] = "password is out of place",
    ["password=p@hunter2,127.0.0.1:1"] = "password is out of place",
    ["127.0.0.1:1,password=p,hunter2"] = "comma",
    ["127.0.0.1:1,password=hunter2,ssl=maybe"] = "ssl",
    ["rediss://127.0.0.1:1,ssl=False"] = "ssl",
    ["a:6379,b:6379,password=p@hunter2"] = "several addresses",
    ["redis://:hunter2@a:1,redis://:hunter2@b:1"] = "several addresses",
    ["unix://"] = "path",
    ["unix:///" .. ("x"):rep(120)] = "path",
  } do
    it("is refused with the cause as '" .. url:gsub("%z", "<NUL>"):sub(1, 50) .. "'", function()
      local message = expect.failure("config", redlatch.new(url))
      expect.contains(cause, message)
      assert.is_nil(message:find "hunter2")
    end)
  end
end)
