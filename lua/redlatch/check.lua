--- client:check(): what makes these servers unsafe or slow for locks. It only reads.

local PROBE = "redlatch-check"
local INTERRUPTED = { unavailable = true, unknown = true, closed = true, overloaded = true }

-- What our scripts run, each with arguments that fit it. K stands for a key.
local SCRIPT_COMMANDS = [[
TIME|EXISTS K|TYPE K|GET K|SET K 1|DEL K|UNLINK K|INCR K|INCRBY K 1|DECR K|DECRBY K 1|PTTL K|PEXPIRE K 1|PEXPIREAT K 1|
HGET K f|HMGET K f|HSET K f 1|HSETNX K f 1|HDEL K f|HEXISTS K f|HLEN K|HKEYS K|HSCAN K 0|
LINDEX K 0|LLEN K|LPOP K|RPUSH K m|LREM K 1 m|ZADD K 1 m|ZREM K m|ZSCORE K m|ZCARD K|ZCOUNT K 0 1|ZPOPMIN K|
ZRANK K m|ZMSCORE K m|
ZRANGE K 0 0|ZRANGEBYSCORE K 0 1|ZREMRANGEBYRANK K 0 0]]

-- Returns the commands that the user may not run; nothing before Redis 7, which cannot be asked.
local DENIED_COMMANDS = [[
local denied = {}
for command in string.gmatch(redis.acl_check_cmd and ARGV[1] or "", "%u[^|]*") do
  local words = {}
  for word in string.gmatch(command, "%S+") do
    words[#words + 1] = word == "K" and KEYS[1] or word == "C" and ARGV[2] or word
  end
  local known, allowed = pcall(redis.acl_check_cmd, unpack(words))
  if not (known and allowed) then
    denied[#denied + 1] = words[1]
  end
end
return denied]]

---@alias redlatch.Ask fun(...: string): any, string?, redlatch.Code?
---@alias redlatch.Report fun(code: string, message: string)

---@param ask redlatch.Ask
---@param section string
---@return table<string, string>?
local function read_info(ask, section)
  local text, fields = ask("INFO", section), {}
  if type(text) ~= "string" then
    return nil
  end
  for name, value in text:gmatch("([%w_]+):([^\r\n]*)") do
    fields[name] = value
  end
  return fields
end

---@param ask redlatch.Ask
---@param name string
---@return string?
local function read_config(ask, name)
  local reply = ask("CONFIG", "GET", name)
  return type(reply) == "table" and reply[2] or nil
end

---@param ask redlatch.Ask
---@param report redlatch.Report
local function check_eviction(ask, report)
  local memory = read_info(ask, "memory") or {}
  local policy = memory.maxmemory_policy or read_config(ask, "maxmemory-policy")
  local limit = memory.maxmemory or read_config(ask, "maxmemory")
  if not policy then
    report("unreadable", "the eviction policy cannot be read: make sure that maxmemory-policy is noeviction")
  elseif policy ~= "noeviction" and limit ~= "0" then
    report("eviction", "maxmemory-policy is " .. policy .. ", so a held lock can be evicted: use noeviction")
  end
end

---@param ask redlatch.Ask
---@param report redlatch.Report
local function check_persistence(ask, report)
  local logging = (read_info(ask, "persistence") or {}).aof_enabled or read_config(ask, "appendonly")
  local syncing = read_config(ask, "appendfsync")
  if logging == "0" or logging == "no" then
    report("persistence", "appendonly is off, so a restart forgets locks, tokens and orders")
  elseif not logging or not syncing then
    report("unreadable", "the persistence settings cannot be read: a restart is safe only with appendfsync always")
  elseif syncing ~= "always" then
    report("persistence", "appendfsync is " .. syncing .. ", so a power cut can forget the last grants: use always")
  elseif read_config(ask, "no-appendfsync-on-rewrite") == "yes" then
    report("persistence", "no-appendfsync-on-rewrite is yes, so a power cut during a save can forget grants: use no")
  end
end

--- How many replicas are online, or nil if the server will not say.
---@param ask redlatch.Ask
---@return integer?
local function count_replicas(ask)
  local text = ask("INFO", "replication")
  if type(text) == "string" and text:find("role:", 1, true) then
    return (select(2, text:gsub("state=online", "")))
  end
  local role = ask("ROLE")
  return type(role) == "table" and type(role[3]) == "table" and #role[3] or nil
end

--- Returns whether replicas will be waited for.
---@param ask redlatch.Ask
---@param report redlatch.Report
---@param wanted integer The option, with -1 for "auto".
---@param announced integer By the sentinels or the slot map.
---@return boolean
local function check_replicas(ask, report, wanted, announced)
  local online = count_replicas(ask)
  if not online and wanted < 0 and announced == 0 then
    report("unreadable", "the number of replicas cannot be read, so none is waited for: allow INFO, or set replicas")
  elseif not online then
    report("unreadable", "the number of replicas cannot be read: allow INFO")
  elseif online < wanted then
    report("replicas", ("replicas is %d but %d are online, so every grant is unreplicated"):format(wanted, online))
  elseif wanted >= 0 and online > wanted then
    local text = "%d replicas are online but replicas is %d, so a failover can lose a grant"
    report("replicas", text:format(online, wanted))
  elseif wanted < 0 and online < announced then
    local text = "%d of %d replicas are online, so calls go on with fewer: bring the rest back, or have them forgotten"
    report("replicas", text:format(online, announced))
  end
  return wanted > 0 or wanted < 0 and math.max(online or 0, announced) > 0
end

--- Connecting refuses the products that are known to be unsafe.
---@param ask redlatch.Ask
---@param report redlatch.Report
local function check_product(ask, report)
  if (read_info(ask, "server") or {}).dragonfly_version then
    local text = "this is Dragonfly, where redlatch is untested: it is unsafe if default_lua_flags has "
    report("server", text .. "disable-atomicity, which a client cannot read")
  end
end

--- True for a replica, about which nothing else is worth saying.
---@param ask redlatch.Ask
---@param report redlatch.Report
---@return boolean
local function check_role(ask, report)
  local replication = read_info(ask, "replication") or {}
  local role = replication.role and { replication.role, replication.master_host, replication.master_port }
    or ask("ROLE")
  if type(role) ~= "table" or role[1] ~= "slave" and role[1] ~= "replica" then
    return false
  end
  local text = "this is a replica of %s:%s, so it can grant nothing: give the primary's address, or the sentinels'"
  report("role", text:format(tostring(role[2]), tostring(role[3])))
  return true
end

---@param ask redlatch.Ask
---@param report redlatch.Report
---@param setup redlatch.Setup
local function check_confirm(ask, report, setup)
  if not ask("WAIT", "0", "1") then
    report("acl", "WAIT is refused, so nothing can be confirmed: allow it (+wait), or set replicas = 0")
  end
  if setup.confirm ~= "all" then
    local text = 'confirm is "grants", so a holder can go on renewing at a primary that has been replaced, '
    report("confirm", text .. 'and its guarded writes can be lost: use confirm = "all"')
  end
end

--- Only for a client that has the option, since it needs rights that nothing else does.
---@param ask redlatch.Ask
---@param report redlatch.Report
---@param setup redlatch.Setup
---@param open_presence fun(): true?, string?, redlatch.Code?
local function check_takeover(ask, report, setup, open_presence)
  local channels, denied = setup.prefix .. "redlatch:presence:", {}
  if not ask("EVAL", 'return redis.call("PUBSUB", "NUMSUB", ARGV[1])', "0", channels .. PROBE) then
    denied[#denied + 1] = "PUBSUB NUMSUB"
  end
  if not tostring(ask("EVAL", 'return redis.call("INFO", "server")', "0")):find("run_id:", 1, true) then
    denied[#denied + 1] = "INFO"
  end
  local cannot_work = "takeover cannot work, so a dead holder blocks for its lease: "
  if #denied > 0 then
    report("takeover", cannot_work .. "these are refused: " .. table.concat(denied, ", "))
    return
  end
  local opened, message, code = open_presence()
  if code == "config" then
    report("takeover", cannot_work .. "SUBSCRIBE to " .. channels .. "* is refused, or scripts cannot see it")
  elseif not opened then
    report("unreadable", "the subscription that takeover needs could not be tried: " .. tostring(message))
  end
end

--- Reading an object declares the keys that using it does, which is what an ACL checks.
---@param client redlatch.Client
---@param report redlatch.Report
local function check_keys(client, report)
  local probes = {
    { "locks", client:lock(PROBE), "is_locked" },
    { "fenced locks", client:lock(PROBE, { fenced = true }), "is_locked" },
    { "fair locks", client:fair_lock(PROBE), "is_locked" },
    { "read-write locks", client:rwlock(PROBE):reader(), "is_locked" },
    { "expirable semaphores", client:expirable_semaphore(PROBE), "available" },
  }
  for _, probe in ipairs(probes) do
    local _, message, code = probe[2][probe[3]](probe[2])
    if code == "auth" then
      report("acl", ("%s are refused under the name %s: %s"):format(probe[1], PROBE, message))
    end
  end
end

---@param client redlatch.Client
---@param report redlatch.Report
---@param setup redlatch.Setup
local function check_commands(client, report, setup)
  local name, find_denied = setup.prefix .. PROBE, client:script(DENIED_COMMANDS)
  local denied, message, code = find_denied({ name }, { SCRIPT_COMMANDS })
  if INTERRUPTED[code] then
    report("unreadable", "the user's rights could not be tried: " .. tostring(message))
    return
  elseif not denied then
    report("acl", "scripts cannot run: " .. tostring(message))
  elseif #denied > 0 then
    report("acl", "these commands are refused: " .. table.concat(denied, ", "))
  end

  local tagged = name:find("{", 1, true) and name or "{" .. name .. "}"
  for _, channel in ipairs({
    "redisson_lock__channel:" .. tagged,
    "redisson_rwlock:" .. tagged,
    "redisson_sc:" .. tagged,
    "redisson_countdownlatch__channel__{" .. name .. "}",
    name .. ":redlatch:queue:{0}:0",
  }) do
    denied = find_denied({ name }, { "SUBSCRIBE C", channel }) or {}
    local published, _, failure = client:call("PUBLISH", channel, "0")
    if #denied > 0 or not (published or INTERRUPTED[failure]) then
      report("pubsub", "SUBSCRIBE or PUBLISH is refused on " .. channel .. ", so waiters poll or wake late")
      return
    end
  end
end

---@param client redlatch.Client
---@param describe_setup fun(client: redlatch.Client): redlatch.Setup
---@param call_on fun(client: redlatch.Client, position: integer, ...: string): any, string?, redlatch.Code?
---@param check_presence fun(client: redlatch.Client, position: integer): true?, string?, redlatch.Code?
---@return redlatch.Finding[]? findings
---@return string? message
---@return redlatch.Code? code
return function(client, describe_setup, call_on, check_presence)
  local reached, message, code = client:call("TIME")
  if not reached and not (code == "auth" and tostring(message):find("NOPERM", 1, true)) then
    return nil, message, code
  end

  local setup, findings = describe_setup(client), {}
  for position, server in ipairs(setup) do
    local outage
    local function report(finding_code, text)
      findings[#findings + 1] = not outage and { code = finding_code, message = text, server = server } or nil
    end
    -- What goes unanswered is not reported as refused or hidden.
    local function ask(...)
      if outage then
        return nil
      end
      local reply, why, failure = call_on(client, position, ...)
      outage = INTERRUPTED[failure] and why
      return reply
    end
    if not check_role(ask, report) then
      check_product(ask, report)
      check_eviction(ask, report)
      check_persistence(ask, report)
      if check_replicas(ask, report, setup.replicas, setup.announced[position]) then
        check_confirm(ask, report, setup)
      end
      if setup.takeover > 0 then
        check_takeover(ask, report, setup, function()
          return check_presence(client, position)
        end)
      end
      if position == 1 then
        check_keys(client, report)
        check_commands(client, report, setup)
      end
    end
    if outage then
      findings[#findings + 1] =
        { code = "unreadable", message = "the check was cut short: " .. outage, server = server }
    end
  end
  return findings
end
