--- Reads the state of objects through their own methods, as plain tables.
local connect = require("redlatch.command.connect")
local core = require("redlatch.core")
local exit = require("redlatch.command.exit")

local MOST_PREFIXES, LONGEST_NAME = 8, 4096

local NO_OBJECT = { config = true, no_stock = true, no_room = true }

--- Nil for a key that has gone, or only looked like an object. Any other failure ends the command.
---@generic T
---@param result T?
---@param message? string
---@param code? redlatch.Code
---@return T?
local function if_object(result, message, code)
  if code and not NO_OBJECT[code] and not tostring(message):find("WRONGTYPE", 1, true) then
    exit.unless_failed(nil, message, code)
  end
  return result
end

---@class redlatch.command.Party: redlatch.ClientInfo
---@field id string
---@field permits? integer how many of them this client holds

---@class redlatch.command.Object
---@field name string
---@field kind redlatch.command.Kind
---@field holders? redlatch.command.Party[]
---@field waiting? redlatch.command.Party[]
---@field waiters? integer
---@field remaining? number
---@field mode? "read"|"write"
---@field counts? table<string, number>
---@field rolled_back? true
---@field period? { starts: number, ends: number } the one that has had its run
---@field kept? number the seconds for which a value is still kept

---@class redlatch.command.Objects
---@field options redlatch.command.Options
---@field client redlatch.Client
---@field by_prefix table<string, redlatch.Client>
---@field prefix_of table<string, string> by uuid
local Objects = {}
Objects.__index = Objects

--- A client registers under its prefix, which the operator need not know: it is some start of the lock's key.
---@param key string
---@param uuid string
---@return string
function Objects:find_prefix(key, uuid)
  local tries = 0
  for last in key:sub(1, 1024):gmatch("()%p") do
    ---@cast last +integer, -string
    if tries == MOST_PREFIXES or last == #key then
      break
    elseif self.client:call("EXISTS", key:sub(1, last) .. "redlatch:client:" .. uuid) == 1 then
      return key:sub(1, last)
    end
    tries = tries + 1
  end
  return self.options.prefix
end

--- One handle, or a read-write lock's writer and reader.
---@param key string
---@param kind redlatch.command.Kind
---@param prefix? string
---@return redlatch.Lock[]
function Objects:sides(key, kind, prefix)
  prefix = prefix or self.options.prefix
  self.by_prefix[prefix] = self.by_prefix[prefix] or connect(self.options, prefix)
  local client = self.by_prefix[prefix]
  local lock = exit.unless_raised(client[kind], client, key:sub(#prefix + 1))
  return kind == "rwlock" and { lock:writer(), lock:reader() } or { lock }
end

---@param id string
---@param info? redlatch.ClientInfo
---@return redlatch.command.Party
local function party(id, info)
  return { id = id, host = info and info.host, pid = info and info.pid, label = info and info.label }
end

---@param report redlatch.Inspection
---@return redlatch.command.Party[]
local function lock_holders(report)
  local holders = {}
  for at, id in ipairs(report.holders) do
    holders[at] = party(id, report.clients[id:match("[^:]*")])
  end
  return holders
end

--- A permit's id begins with 18 digits of its client's uuid.
---@param id string
---@return string
local function client_of_permit(id)
  return id:gsub("%-", ""):sub(1, 18)
end

--- One party for each client.
---@param report redlatch.Inspection
---@return redlatch.command.Party[]
local function permit_holders(report)
  local uuids, by_client, holders = {}, {}, {}
  for uuid in pairs(report.clients) do
    uuids[client_of_permit(uuid)] = uuid
  end
  for _, id in ipairs(report.holders) do
    local uuid = uuids[client_of_permit(id)] or client_of_permit(id)
    if not by_client[uuid] then
      by_client[uuid] = party(uuid, report.clients[uuid])
      holders[#holders + 1] = by_client[uuid]
    end
    by_client[uuid].permits = (by_client[uuid].permits or 0) + 1
  end
  return holders
end

---@param sides redlatch.Lock[]
---@param holders_in fun(report: redlatch.Inspection): redlatch.command.Party[]
---@return table
local function inspect(sides, holders_in)
  local state, holding = { holders = {}, waiting = {}, waiters = 0, remaining = 0 }, {}
  local clients = {}
  for at, side in ipairs(sides) do
    local report = if_object(side:inspect()) or { holders = {}, clients = {}, waiters = 0, remaining = 0 }
    state.mode = state.mode or sides[2] and report.holders[1] and (at == 1 and "write" or "read") or nil
    state.waiters, state.remaining = state.waiters + report.waiters, math.max(state.remaining, report.remaining)
    for _, holder in ipairs(holders_in(report)) do
      holding[holder.id:match("[^:]*")] = true
      table.insert(state.holders, holder)
    end
    for uuid, info in pairs(report.clients) do
      clients[uuid] = info
    end
  end
  for uuid, info in pairs(clients) do
    state.waiting[#state.waiting + 1] = not holding[uuid] and party(uuid, info) or nil
  end
  table.sort(state.waiting, function(a, b)
    return a.id < b.id
  end)
  return state
end

--- Who holds a lock or permits, and who waits.
---@param key string
---@param kind redlatch.command.Kind
---@return table
function Objects:read_parties(key, kind)
  local of_permits = kind == "expirable_semaphore"
  local holders_in = of_permits and permit_holders or lock_holders
  local state = inspect(self:sides(key, kind), holders_in)
  local uuid
  for _, holder in ipairs(state.holders) do
    local id = not holder.label and holder.id or ""
    if of_permits then
      -- A labelled client's uuid ends as it begins.
      id = (id .. id:sub(1, 14)):gsub("^(%x%x%x%x%x%x%x%x)(%x%x%x%x)(%x%x%x%x)(%x%x%x%x)", "%1-%2-%3-%4-")
    end
    uuid = uuid or id:match("^%x+%-%x+%-8[^:]*")
  end
  if uuid then
    self.prefix_of[uuid] = self.prefix_of[uuid] or self:find_prefix(key, uuid)
    local prefix = self.prefix_of[uuid]
    if prefix ~= self.options.prefix and key:sub(1, #prefix) == prefix and #key > #prefix then
      state = inspect(self:sides(key, kind, prefix), holders_in)
    end
  end
  return state
end

---@type table<string, fun(client: redlatch.Client, name: string, key: string): table?, string?, redlatch.Code?>
local COUNTS = {}

function COUNTS.count(client, name)
  local count, message, code = client:semaphore(name):available()
  return count and { count = count }, message, code
end

COUNTS.latch = COUNTS.count

function COUNTS.semaphore(client, name)
  local available, message, code = client:semaphore(name):available()
  return available and { available = available }, message, code
end

function COUNTS.expirable_semaphore(client, name)
  local permits = client:expirable_semaphore(name)
  local available, message, code = permits:available()
  return available and { available = available, capacity = permits:capacity() }, message, code
end

function COUNTS.rate_limiter(client, name, key)
  local figures, message, code = client:call("HMGET", key, "rate", "interval")
  if not figures or not tonumber(figures[2]) then
    return nil, message, code
  end
  return { rate = tonumber(figures[1]), per = figures[2] / 1000, available = client:rate_limiter(name):available() }
end

function COUNTS.stock(client, name)
  return client:stock(name):counts()
end

function COUNTS.waiting_room(client, name)
  local room = client:waiting_room(name)
  local counts, rules = if_object(room:counts()), if_object(room:rules())
  return counts
    and rules
    and { waiting = counts.waiting, inside = counts.inside, admitted = counts.admitted, capacity = rules.capacity }
end

local HAS_PARTIES = { semaphore = true, expirable_semaphore = true }

--- Nil if it has gone since it was found.
---@param key string
---@param kind redlatch.command.Kind
---@return redlatch.command.Object?
function Objects:read(key, kind)
  local name = key:sub(#self.options.prefix + 1)
  local object
  if #name == 0 or #name > LONGEST_NAME then
    return nil
  elseif COUNTS[kind] then
    local counts = if_object(COUNTS[kind](self.client, name, key))
    if counts then
      object = HAS_PARTIES[kind] and self:read_parties(key, kind) or { rolled_back = counts.rolled_back }
      object.counts, counts.rolled_back = counts, nil
    end
  else
    object = self:read_parties(key, kind)
    object = object.holders[1] and object or nil
  end
  if object then
    object.name, object.kind = name, kind
  end
  return object
end

-- The marker lasts beyond its period by that period's length, or by a minute if that is less.
local REMAINS = [[
local time = redis.call("TIME")
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local starts = tonumber(string.match(redis.call("GET", KEYS[1]) or "", "^%d+") or "")
local span = starts and now + redis.call("PTTL", KEYS[1]) - starts
local ends = starts and starts + math.floor(math.max(span - 60000, span / 2) + 0.5)
return { redis.call("PTTL", KEYS[2]), starts and ends > now and { starts, ends } or nil }]]

--- Adds what stays of a run after it has let go of its lock: a used period, or a kept value.
---@param key string
---@param object? redlatch.command.Object
---@return redlatch.command.Object?
function Objects:add_remains(key, object)
  local name = key:sub(#self.options.prefix + 1)
  if object and object.kind ~= "lock" or #name == 0 or #name > LONGEST_NAME then
    return object
  end
  local lock = self.client:lock(name)
  local found =
    if_object(self.client:call("EVAL", REMAINS, 2, core.own_key(lock, "period"), core.own_key(lock, "kept")))
  if not found or found[1] < 0 and not found[2] then
    return object
  end
  object = object or { name = name, kind = "lock", holders = {}, waiting = {}, waiters = 0, remaining = 0 }
  object.period = found[2] and { starts = found[2][1] / 1000, ends = found[2][2] / 1000 }
  if found[1] >= 0 then
    object.kind, object.kept = "once", found[1] / 1000
  end
  return object
end

---@param options redlatch.command.Options
---@return redlatch.command.Objects
return function(options)
  local client = connect(options, options.prefix)
  local by_prefix = { [options.prefix] = client }
  return setmetatable({ options = options, client = client, by_prefix = by_prefix, prefix_of = {} }, Objects)
end
