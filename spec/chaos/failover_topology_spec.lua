-- Runs the rows of the table in docs/guarantees.md that depend on who says which server is the primary.
local cluster = require "spec.support.cluster"
local process = require "spec.support.process"
local redis = require "spec.support.redis"
local relays = require "spec.support.relay"
local replication = require "spec.support.replication"
local scene = require "spec.chaos.failover_scene"
local sentinel = require "spec.support.sentinel"
local wait = require "spec.support.wait"

-- Each starts a `primary` and its `replica`, and gives the holder's `place`. `promote(replica)` makes that the primary
-- behind the old one's back, and `adopt()` returns a new replica.
local topologies = {}

function topologies.url()
  local primary = redis.start()
  local self = { primary = primary, replica = replication.start_replica(primary), address = relays.start(primary.port) }
  replication.await(primary, 1)
  self.place = { url = self.address.url }
  function self.adopt()
    return replication.start_replica(primary)
  end
  function self.promote(replica)
    replica:call("REPLICAOF", "NO", "ONE")
    self.address:switch(replica.port)
  end
  return self
end

-- The holder has a user of its own, and a link of its own to the sentinel, so that it can stay with the primary.
function topologies.Sentinel()
  local group = sentinel.start()
  local self = { group = group, primary = group.servers[1], replica = group.servers[2] }
  self.link = relays.start(group.sentinels[1].port)
  self.primary:call("ACL", "SETUSER", "holder", "on", ">secret", "~*", "&*", "+@all")
  group:await_ready()
  self.place = group:options { username = "holder", password = "secret" }
  self.place.sentinel[1] = self.link.address
  function self.adopt()
    group.servers[2] = replication.start_replica(self.primary)
    group.sentinels[1]:call("SENTINEL", "RESET", "*")
    group:await_ready()
    return group.servers[2]
  end
  function self.promote()
    self.link:partition()
    group:force_failover()
  end
  return self
end

function topologies.Cluster()
  local nodes =
    cluster.start { primaries = 2, replicas = 1, node_timeout = 60, config = "cluster-require-full-coverage no" }
  local primary = nodes:primary_of "{scene}"
  local self = { primary = primary, replica = nodes:replicas_of(primary)[1], place = { cluster = { primary.address } } }
  function self.adopt()
    return nodes:add_replica(primary)
  end
  function self.promote(replica)
    for _, node in ipairs(nodes.nodes) do
      primary:try("CLUSTER", "FORGET", node.id)
    end
    replica:call("CLUSTER", "FAILOVER", "TAKEOVER")
    wait.for_(function()
      for _, other in ipairs(nodes:primaries()) do
        if other ~= primary and not other:call("CLUSTER", "NODES"):find(replica.id .. " %S+ %S*master") then
          return false
        end
      end
      return true
    end, 30, "the others to hear of it")
  end
  return self
end

-- `begins` may return the new primary.
local function run(title, servers, begins, strikes)
  local primary
  local documented, lost, cases = scene.row(title, {
    place = servers.place,
    begins = function()
      replication.await(servers.primary, 1)
      primary = begins(servers)
    end,
    strikes = strikes or function()
      return primary or servers.primary
    end,
  })
  assert.same(documented, lost)
  return cases
end

describe("the manual says what is lost when:", function()
  after_each(process.stop_all)

  for name, start in pairs(topologies) do
    it("a replica dies, with " .. name, function()
      local cases = run("A replica dies", start(), function(servers)
        servers.replica:stop()
      end)
      for _, case in ipairs(cases) do
        if case.column == 1 and not case.options.takeover then
          assert(case.written and case.written_last, "the default did not go on: " .. case.name)
        end
      end
    end)

    it("the primary is replaced while it is up, with " .. name, function()
      run("The primary is replaced while it is up, as when a managed address moves", start(), function(servers)
        servers.promote(servers.replica)
        return servers.replica
      end)
    end)

    it("a replica is replaced, with " .. name, function()
      run("A replica is replaced, and the new one then replaces the primary", start(), function(servers)
        servers.replica:stop()
        local replica = servers.adopt()
        replication.await(servers.primary, 1)
        wait.sleep(1.5) -- the holder's next renewal finds it
        servers.promote(replica)
        return replica
      end)
    end)
  end

  it("the primary is cut off with the holder", function()
    local servers = topologies.Sentinel()
    run("The primary and the holder are cut off from the sentinels and the replica", servers, function()
      servers.link:partition()
      replication.cut(servers.primary)
    end, function()
      servers.primary:call("ACL", "SETUSER", "default", "off")
      servers.primary:call("CLIENT", "KILL", "USER", "default")
      return servers.group:await_election(servers.primary)
    end)
  end)
end)
