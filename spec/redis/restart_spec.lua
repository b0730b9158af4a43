local fixture = require "spec.redis.fixture"
local redis = require "spec.support.redis"
local relay = require "spec.support.relay"
local wait = require "spec.support.wait"

local own, connect = fixture.own, fixture.connect

describe("a hold that is far from its next renewal", function()
  fixture.clean_up_after_each()

  for _, rights in ipairs { "+@all", "+@all -info" } do
    it("is lost once a connection to its restarted server is back, for a user with " .. rights, function()
      local server = own(redis.start({}, { config = "user app on >secret ~* &* " .. rights }))
      local client = connect { url = server.url, username = "app", password = "secret", lease = 3600 }
      local hold = assert(client:lock("job"):try())
      server:restart()
      assert(client:call "PING")
      assert.same({ true, "lost" }, { hold:await_lost(20) })
    end)
  end

  it("is checked when a new connection finds another server, though no old one has closed", function()
    local endpoint = own(relay.start(own(redis.start()).port))
    local client = connect { url = endpoint.url, lease = 3600 }
    local hold = assert(client:lock("job"):try())
    endpoint:switch(own(redis.start()).port)
    endpoint:silence()
    assert(client:lock("another"):is_locked() == false)
    assert.same({ true, "lost" }, { hold:await_lost(20) })
  end)

  it("goes on if the server has kept it", function()
    local server = own(redis.start { "--appendonly", "yes", "--appendfsync", "always" })
    local client = connect { url = server.url, lease = 3600 }
    local hold = assert(client:lock("job"):try())
    server:restart()
    assert(client:call "PING")
    wait.for_(function()
      return client:stats().renewals > 0
    end, 20, "a renewal")
    assert.is_true(hold:valid())
  end)
end)
