local expect = require "spec.support.expect"
local fixture = require "spec.redis.fixture"
local redis = require "spec.support.redis"
local sentinel = require "spec.support.sentinel"

local own, connect, refusal = fixture.own, fixture.connect, fixture.refusal

describe("a connection", function()
  fixture.clean_up_after_each()

  it("carries its client's label as its name, in the characters that Redis allows", function()
    local server = own(redis.start())
    local client = connect { url = server.url, label = "invoice worker\n\255#2", takeover = 0.3 }
    assert(client:lock("job"):try())
    local _, named = server:call("CLIENT", "LIST"):gsub(" name=invoice_worker__#2 ", "")
    assert.is_true(named >= 3)
    assert.equal(server:info "connected_clients" - 1, named)
  end)

  it("goes without a name where the user may not set one", function()
    local server = own(redis.start({}, { config = "user app on >secret ~* &* +@all -client" }))
    assert(connect({ url = server.url, username = "app", password = "secret", label = "worker" }):lock("job"):try())
  end)

  it("names what a file added to credentials that are refused", function()
    local server = own(redis.start({}, { config = 'user app on >hunter2 ">kept\\n" ~* &* +@all' }))
    for cause, given in pairs {
      ["password ends in a newline"] = { "app", "hunter2\n" },
      ["username ends in a newline"] = { "app\r\n", "hunter2" },
      ["password begins or ends with white space"] = { "app", " hunter2" },
      ["password has quotes"] = { "app", '"hunter2"' },
      ["password begins with a byte order mark"] = { "app", "\239\187\191hunter2" },
    } do
      local message = refusal("auth", { url = server.url, username = given[1], password = given[2] })
      expect.contains(cause, message)
      assert.not_matches("hunter2", message)
    end
    local client = connect { url = server.url, username = "app", password = "kept\n" }
    assert(client:call "PING")
    expect.contains("newline", expect.failure("auth", client:configure { password = "hunter2\n" }))
  end)

  it("does the same for a sentinel, and finds a master whose name ends in a newline", function()
    local options = own(sentinel.start { sentinel_password = "hunter2" }):options()
    options.sentinel.master = options.sentinel.master .. "\n"
    assert(connect(options):call "PING")
    options.sentinel.password = "hunter2\n"
    expect.contains("newline", refusal("auth", options))
  end)
end)
