-- A Redis Cluster on loopback, with resharding and failover.
local certificates = require "spec.support.certificates"
local replication = require "spec.support.replication"
local wait = require "spec.support.wait"

local unpack = table.unpack or unpack -- luacheck: ignore 113 143

local cluster = {}

local Cluster = {}
Cluster.__index = Cluster

local SLOT_COUNT, SLOTS_PER_COMMAND = 16384, 4096
local NODE_TIMEOUT = 5

local CONFIG = replication.CONFIG
  .. [[
cluster-enabled yes
cluster-node-timeout %d
cluster-replica-validity-factor 0
cluster-allow-replica-migration no
repl-ping-replica-period 1
]]

local function start_node(options)
  local config = CONFIG:format((options.node_timeout or NODE_TIMEOUT) * 1000)
    .. (options.authority and "tls-cluster yes\ntls-replication yes\n" or "")
    .. (options.password and ('requirepass "%s"\nmasterauth "%s"\n'):format(options.password, options.password) or "")
    .. (options.config or "")
  local node = certificates.start_redis(options.authority, {}, { config = config, password = options.password })
  node.id = node:call("CLUSTER", "MYID")
  return node
end

local function add_slots(node, first, last)
  for from = first, last, SLOTS_PER_COMMAND do
    local slots = {}
    for slot = from, math.min(from + SLOTS_PER_COMMAND - 1, last) do
      slots[#slots + 1] = slot
    end
    node:call("CLUSTER", "ADDSLOTS", unpack(slots))
  end
end

-- Every pair meets directly, which is quicker than gossip.
local function introduce(nodes)
  for i, node in ipairs(nodes) do
    for j = i + 1, #nodes do
      node:call("CLUSTER", "MEET", "127.0.0.1", replication.port_of(nodes[j]))
    end
  end
end

--- Options: `primaries` (3), `replicas` of each (0), `node_timeout` (5 s), `password`, an `authority` for TLS
--- throughout, and more lines of `config`. `nodes` lists the primaries first.
function cluster.start(options)
  options = options or {}
  local primaries, replicas = options.primaries or 3, options.replicas or 0
  local self = setmetatable({ nodes = {}, addresses = {}, settings = options }, Cluster)
  for i = 1, primaries * (1 + replicas) do
    local node = start_node(options)
    self.nodes[i], self.addresses[i] = node, node.address
    node:call("CLUSTER", "SET-CONFIG-EPOCH", i)
    if i <= primaries then
      add_slots(node, math.floor((i - 1) * SLOT_COUNT / primaries), math.floor(i * SLOT_COUNT / primaries) - 1)
    end
  end
  introduce(self.nodes)
  for i = primaries + 1, #self.nodes do
    wait.for_(function()
      return self.nodes[i]:try("CLUSTER", "REPLICATE", self.nodes[(i - 1) % primaries + 1].id)
    end, 30, "a replica to learn of its primary")
  end
  for i = 1, primaries do
    replication.await(self.nodes[i], replicas)
  end
  self:await_agreement()
  return self
end

--- Starts one more replica of `primary`, and returns it once the running nodes know it as one.
function Cluster:add_replica(primary)
  local replica, running = start_node(self.settings), {}
  for _, node in ipairs(self.nodes) do
    running[#running + 1] = replication.role_of(node) and node
  end
  self.nodes[#self.nodes + 1], running[#running + 1] = replica, replica
  introduce(running)
  wait.for_(function()
    return replica:try("CLUSTER", "REPLICATE", primary.id)
  end, 30, "a replica to learn of its primary")
  for _, node in ipairs(running) do
    wait.for_(function()
      return node:call("CLUSTER", "NODES"):find(replica.id .. " %S+ %S*slave")
    end, 30, "the nodes to learn of a replica")
  end
  wait.for_(function()
    return replica:call("CLUSTER", "INFO"):match "cluster_current_epoch:%d+"
        == primary:call("CLUSTER", "INFO"):match "cluster_current_epoch:%d+"
      and #replica:call("CLUSTER", "SLOTS") == #primary:call("CLUSTER", "SLOTS")
  end, 30, "a replica to learn of the slots")
  return replica
end

--- Options for `redlatch.new`, with `extra` added.
function Cluster:options(extra)
  local authority = self.settings.authority
  local options = {
    cluster = { unpack(self.addresses) },
    password = self.settings.password,
    tls = authority and { ca_file = authority.ca_file },
  }
  for name, value in pairs(extra or {}) do
    options[name] = value
  end
  return options
end

local function live_nodes(self, role)
  local nodes = {}
  for _, node in ipairs(self.nodes) do
    local actual = replication.role_of(node)
    if actual and actual == (role or actual) then
      nodes[#nodes + 1] = node
    end
  end
  return nodes
end

--- The running primaries.
function Cluster:primaries()
  return live_nodes(self, "master")
end

--- The running replicas of `primary`.
function Cluster:replicas_of(primary)
  local replicas = {}
  for _, node in ipairs(live_nodes(self, "slave")) do
    if node:info "master_port" == replication.port_of(primary) then
      replicas[#replicas + 1] = node
    end
  end
  return replicas
end

local NODE_LINE = "(%x+) %S+ %S+ (%S+) %S+ %S+ (%S+) %S+([^\n]*)"

-- Who is whose replica and who serves what in which epoch, as `node` sees it.
local function view_of(node)
  local lines = {}
  for id, primary, epoch, slots in node:call("CLUSTER", "NODES"):gmatch(NODE_LINE) do
    lines[#lines + 1] = id .. (primary == "-" and epoch or primary) .. slots:gsub(" %b[]", "")
  end
  table.sort(lines)
  return table.concat(lines, "\n")
end

--- Waits until all running nodes report the same working cluster.
function Cluster:await_agreement()
  wait.for_(function()
    local nodes = live_nodes(self)
    for _, node in ipairs(nodes) do
      if not node:call("CLUSTER", "INFO"):find "cluster_state:ok" or view_of(node) ~= view_of(nodes[1]) then
        return false
      end
    end
    return true
  end, 60, "the cluster to agree")
end

function Cluster:slot_of(key)
  return live_nodes(self)[1]:call("CLUSTER", "KEYSLOT", key)
end

--- The running primary that serves `key`, or nil if there is none just now.
function Cluster:primary_of(key)
  local slot = self:slot_of(key)
  for _, node in ipairs(self:primaries()) do
    for _, range in ipairs(node:call("CLUSTER", "SLOTS")) do
      if range[1] <= slot and slot <= range[2] and range[3][3] == node.id then
        return node
      end
    end
  end
end

--- A name that starts with `stem` and is served by `node`.
function Cluster:name_on(node, stem)
  for i = 1, 1000 do
    if self:primary_of(stem .. i) == node then
      return stem .. i
    end
  end
  error "the node serves no such name"
end

--- Runs a command whose first argument is a key on that key's primary.
function Cluster:call(command, key, ...)
  return self:primary_of(key):call(command, key, ...)
end

--- The sorted names of all keys.
function Cluster:keys()
  local keys = {}
  for _, node in ipairs(self:primaries()) do
    for _, key in ipairs(node:keys()) do
      keys[#keys + 1] = key
    end
  end
  table.sort(keys)
  return keys
end

local Migration = {}
Migration.__index = Migration

--- Opens the migration of `key`'s slot to `target`, by default the next primary. No key has moved yet.
function Cluster:begin_migration(key, target)
  local slot, source, primaries = self:slot_of(key), self:primary_of(key), self:primaries()
  for i, node in ipairs(primaries) do
    if node == source then
      target = target or primaries[i % #primaries + 1]
    end
  end
  target:call("CLUSTER", "SETSLOT", slot, "IMPORTING", source.id)
  source:call("CLUSTER", "SETSLOT", slot, "MIGRATING", target.id)
  return setmetatable({ cluster = self, slot = slot, source = source, target = target }, Migration)
end

--- Moves the given keys of the slot.
function Migration:move(...)
  local password = self.cluster.settings.password
  local command = { "MIGRATE", "127.0.0.1", replication.port_of(self.target), "", 0, 10000 }
  for _, words in ipairs { password and { "AUTH", password } or {}, { "KEYS", ... } } do
    for _, word in ipairs(words) do
      command[#command + 1] = word
    end
  end
  self.source:call(unpack(command))
end

--- Moves up to `count` of the keys that are left. Returns whether there were any.
function Migration:step(count)
  local keys = self.source:call("CLUSTER", "GETKEYSINSLOT", self.slot, count)
  if #keys > 0 then
    self:move(unpack(keys))
  end
  return #keys > 0
end

--- Moves the remaining keys and gives the slot to the target, which it returns.
function Migration:finish()
  repeat
  until not self:step(100)
  self.target:call("CLUSTER", "SETSLOT", self.slot, "NODE", self.target.id)
  for _, node in ipairs(self.cluster:primaries()) do
    node:call("CLUSTER", "SETSLOT", self.slot, "NODE", self.target.id)
  end
  self.cluster:await_agreement()
  return self.target
end

--- Moves `key`'s slot to `target`, by default the next primary, and returns that node.
function Cluster:migrate(key, target)
  return self:begin_migration(key, target):finish()
end

local function take_over(self, replica, ...)
  replica:call("CLUSTER", "FAILOVER", ...)
  -- Redis abandons a manual failover that has not finished in 5 s.
  local promoted = wait.poll(function()
    return replication.role_of(replica) == "master"
  end, 8)
  self:await_agreement()
  return promoted
end

--- Swaps `primary` with its replica, losing no write. Returns the new primary, or nil if there was no swap. A node that
--- stands again within four node timeouts would be refused, or win with its old epoch, so it is not asked to.
function Cluster:fail_over(primary)
  local replica = self:replicas_of(primary)[1]
  if wait.now() < (replica.eligible_at or 0) then
    return nil
  end
  local promoted = take_over(self, replica)
  replica.eligible_at = wait.now() + 4 * (self.settings.node_timeout or NODE_TIMEOUT)
  if promoted then
    replication.await(replica, 1)
    return replica
  end
end

--- Promotes the replica of a dead primary without waiting for the node timeout.
function Cluster:promote(replica)
  assert(take_over(self, replica, "TAKEOVER"), "the replica did not take over")
end

function Cluster:stop()
  for _, node in ipairs(self.nodes) do
    node:stop()
  end
end

return cluster
