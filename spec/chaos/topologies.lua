-- The servers of each mode. `client_options(side)` gives the two halves of the actors different routes or settings.
-- `faults` are those that the mode adds to the common ones. `hard_faults` lose writes that fewer than `replicas`
-- replicas have confirmed.
local cluster = require "spec.support.cluster"
local redis = require "spec.support.redis"
local relay = require "spec.support.relay"
local sentinel = require "spec.support.sentinel"

local topologies = {}

-- One server behind two relays, and two more for the red lock. All survive a restart.
function topologies.standalone()
  local servers = {}
  for i = 1, 3 do
    servers[i] = redis.start { "--appendonly", "yes", "--appendfsync", "always" }
  end
  local relays = { relay.start(servers[1].port), relay.start(servers[1].port) }
  return {
    relays = relays,
    red_lock_clients = { { url = servers[2].url }, { url = servers[3].url } },
    client_options = function(side)
      return { url = relays[side].url }
    end,
    primaries = function()
      return { servers[1], servers[1], servers[2], servers[3] }
    end,
    -- stylua: ignore
    faults = {
      "delay_requests", "delay_replies", "reset", "silence", "partition", "cut", "sever", "swallow_reply",
      "swallow_reply", "hold_request", "hold_write", "restart_server",
    },
  }
end

function topologies.sentinel()
  local group = sentinel.start { replicas = 2, sentinels = 3 }
  group:await_ready()
  return {
    group = group,
    replicas = 2,
    client_options = function(side)
      return group:options { replicas = side == 1 and 0 or "auto" }
    end,
    primaries = function()
      return { group:primary() }
    end,
    faults = { "kill_sentinel", "kill_sentinel_primary" },
    hard_faults = { "kill_unreplicated_sentinel_primary", "promote_stale_sentinel_replica" },
  }
end

-- The node timeout is long, so that a paused node or a busy machine starts no failover, which would lose writes.
function topologies.cluster()
  local nodes = cluster.start { replicas = 1, node_timeout = 15 }
  return {
    cluster = nodes,
    replicas = 1,
    client_options = function(side)
      return nodes:options { replicas = side == 1 and 0 or "auto" }
    end,
    primaries = function()
      return nodes:primaries()
    end,
    faults = { "migrate_slot", "migrate_slot", "migrate_slot", "swap_cluster_primary", "kill_cluster_primary" },
    hard_faults = { "kill_unreplicated_cluster_primary", "promote_stale_cluster_replica" },
  }
end

return topologies
