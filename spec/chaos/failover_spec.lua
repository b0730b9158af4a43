-- Runs the rows of the table in docs/guarantees.md that are about one server and its replicas, and checks that each
-- cell names just what was lost. failover_topology_spec.lua has the rest.
local process = require "spec.support.process"
local redis = require "spec.support.redis"
local relays = require "spec.support.relay"
local replication = require "spec.support.replication"
local scene = require "spec.chaos.failover_scene"

local HOUR = 3600

-- A wall clock that can be stepped, for the processes that have its `env`.
local function new_clock()
  local file = process.temp_dir() .. "/clock"
  local clock = { env = { LD_PRELOAD = os.getenv "REDLATCH_BUILD" .. "/skewed_clock.so", CLOCK_SKEW_FILE = file } }
  function clock.step(seconds)
    assert(os.rename(process.write_file(file .. ".new", ("%+d\n"):format(seconds)), file))
  end
  clock.step(0)
  return clock
end

-- Each server has a `clock`, and each replica a `link` to the primary.
local function start_servers(replica_count)
  local servers = {}
  for i = 1, 1 + replica_count do
    local clock = new_clock()
    servers[i] = redis.start({}, { config = replication.CONFIG, env = clock.env })
    servers[i].clock = clock
    if i > 1 then
      servers[i].link = relays.start(servers[1].port)
      servers[i]:call("REPLICAOF", "127.0.0.1", servers[i].link.port)
    end
  end
  replication.await(servers[1], replica_count)
  return table.unpack(servers)
end

-- The first replica is promoted: `early`, as the fault begins, or else when the primary has been killed.
local function promotion(options)
  local count = options.replicas or 1
  local servers = { start_servers(count) }
  local primary, replica = servers[1], servers[2]
  return {
    servers = servers, -- a relay ends once it is collected
    replicas = count,
    place = { url = primary.url, io_timeout = options.io_timeout },
    begins = function()
      replication.await(primary, count)
      replica.link:delay { reply = options.lag or 0 }
      if options.early then
        replica:call("REPLICAOF", "NO", "ONE")
      end
    end,
    strikes = function()
      if not options.early then
        if not options.lag then
          replication.await(primary, count)
        end
        primary:stop()
        replica:call("REPLICAOF", "NO", "ONE")
      end
      replica.clock.step(options.clock or 0)
      return replica
    end,
  }
end

local function on_primary(strike)
  local primary, replica = start_servers(1)
  local holder_clock, link = new_clock(), relays.start(primary.port)
  return {
    place = { url = link.url },
    launch = { env = holder_clock.env },
    begins = function()
      assert.equal("up", replica:info "master_link_status")
    end,
    strikes = function()
      strike(primary, holder_clock, link)
      return primary
    end,
  }
end

-- A holder that can connect learns of its loss at once, so this one cannot.
local function restart_empty(server, _, link)
  link:cut()
  os.remove(server.dir .. "/dump.rdb")
  server:restart()
end

local function row(title, start, argument)
  it(title, function()
    local documented, lost = scene.row(title, start(argument))
    assert.same(documented, lost)
  end)
end

describe("the manual says what is lost when:", function()
  after_each(process.stop_all)

  row("The primary dies, and a replica that was keeping up is promoted", promotion, { lag = 0.4, io_timeout = 8 })
  row("The primary dies, and a replica that was left behind is promoted", promotion, { lag = 60 })
  row("A replica is promoted by hand, and the `url` still leads to the old primary", promotion, { early = true })
  row("A replica is promoted whose clock is ahead by more than a lease", promotion, { clock = HOUR })

  row("The primary restarts without its data", on_primary, restart_empty)

  row("The same, and its clock is set back", on_primary, function(primary, ...)
    primary.clock.step(-HOUR)
    restart_empty(primary, ...)
  end)

  row("Redis's clock steps forward by more than a lease", on_primary, function(primary)
    primary.clock.step(HOUR)
  end)

  row("Redis's clock steps back", on_primary, function(primary)
    primary.clock.step(-HOUR)
  end)

  for _, step in ipairs { HOUR, -HOUR } do
    row("The holder's clock steps either way", on_primary, function(_, holder_clock)
      holder_clock.step(step)
    end)
  end

  it("a number leaves out the replica that is promoted, or only grants are confirmed", function()
    local both = { exclusion = true, writes = true }
    local settings = { { replicas = 2 }, { replicas = 1 }, { replicas = 2, confirm = "grants" } }
    assert.same({ {}, both, both }, (scene.losses(promotion { early = true, replicas = 2 }, settings)))
  end)
end)
