local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local takeover = require "spec.hold.takeover"
local wait = require "spec.support.wait"

local WINDOW, OPTIONS = takeover.WINDOW, { lease = takeover.LEASE, takeover = takeover.WINDOW }

describe("takeover under an ACL", function()
  local rig = fixture()

  local function user_without(rule)
    rig.server:call("ACL", "SETUSER", "app", "on", ">secret", "~*", "&*", "+@all", rule)
    return { url = rig.server.url, username = "app", password = "secret" }
  end

  local function finds_takeover(options)
    options.takeover = WINDOW
    for _, finding in ipairs(assert(rig.client(options):check())) do
      if finding.code == "takeover" then
        return true
      end
    end
    return false
  end

  for _, rule in ipairs { "resetchannels", "-subscribe", "-pubsub", "-info" } do
    it("is an ordinary lease for a holder with " .. rule .. ", and check() says so", function()
      local holder, rival = takeover.holder { user_without(rule) }, takeover.rival { { url = rig.server.url } }
      finally(function()
        holder:close()
        rival:close()
      end)
      wait.for_(function()
        return holder.holds.plain:remaining() > 10 * WINDOW
      end, 10, "an ordinary lease")
      holder:settle()
      rig.server:call("ACL", "SETUSER", "app", "off")
      rig.server:call("CLIENT", "KILL", "USER", "app")
      rival:is_kept_out()
      holder:each(function(hold)
        expect.equal("held", hold:state())
      end)
      assert.is_true(finds_takeover(user_without(rule)))
    end)
  end

  for _, rule in ipairs { "-pubsub", "-info" } do
    it("lets a waiter with " .. rule .. " suspect nobody", function()
      takeover.peer({ { url = rig.server.url } }):signal "KILL"
      local rival = takeover.rival { user_without(rule) }
      rival:is_kept_out()
      expect.failure("busy", rival.handles.plain:try())
      rival:close()
    end)
  end

  it("is no finding for a user with the rights", function()
    assert.is_false(finds_takeover(user_without "+ping"))
  end)
end)

describe("the cost of takeover", function()
  local rig = fixture()

  local function idle_traffic()
    local bytes, changes = rig.server:info "total_net_input_bytes", rig.server:info "rdb_changes_since_last_save"
    local seconds, commands = wait.timed(rig.server.commands_during, rig.server, function()
      wait.sleep(1)
    end)
    assert.equal(changes, rig.server:info "rdb_changes_since_last_save")
    return #commands / seconds, (rig.server:info "total_net_input_bytes" - bytes) / seconds
  end

  it("is four small heartbeats a window for 3,000 holds, and no write #heavy", function()
    local client, holds = rig.client(OPTIONS), {}
    for i = 1, 3000 do
      holds[i] = assert(client:lock("job:" .. i):try())
    end
    for _ = 1, 2 do
      wait.sleep(WINDOW)
      for _, hold in ipairs(holds) do
        assert(hold:await_valid(20))
      end
    end
    local commands, bytes = idle_traffic()
    expect.between(1, 4 / WINDOW + 3, commands)
    expect.between(1, 500 * commands, bytes)
  end)

  it("is nothing for a client without it", function()
    local holder = takeover.holder({ { url = rig.server.url } }, { lease = takeover.LEASE })
    local rival = takeover.rival { { url = rig.server.url } }
    finally(function()
      holder:close()
      rival:close()
    end)
    rival:is_kept_out()
    assert.equal(0, (idle_traffic()))
    assert.equal(0, rig.subscribers())
    assert.is_nil(rig.server:info "cmdstat_pubsub" or rig.server:info "cmdstat_pubsub|numsub")
  end)
end)
