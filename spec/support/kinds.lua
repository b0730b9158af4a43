-- The one list of kinds. A spec names a kind by its id, also to another process, and picks the kinds that it suits by
-- their traits. A new primitive adds a line here, and a tour (see primitives.lua) to its own folder of specs.
--
--   maker      the client's method that makes it, or the module's function for a compound kind
--   options    what the maker is given, and `side`, the method to call on its result
--   folder     where its tour is, if that is not named after the maker
--   hold       a grant is a hold
--   lock       it has the methods of a lock
--   exclusive  it keeps the lock contract
--   reentrant  its owner may take it again
--   compound   it is made of other handles, on `servers` servers at least
--   variant    it is the plain lock, used in another way by the client
--   java       Redisson has it, under the same keys
--   rival      the kind that it keeps out, if not itself
local redlatch = require "redlatch"

local kinds = {}

local function exclusive(kind)
  kind.hold, kind.lock, kind.exclusive = true, true, true
  kind.reentrant = not (kind.options and kind.options.reentrant == false)
  return kind
end

-- stylua: ignore
kinds.all = {
  exclusive { id = "plain", title = "lock", maker = "lock", java = true },
  exclusive { id = "fenced", title = "fenced lock", maker = "lock", options = { fenced = true }, java = true },
  exclusive { id = "polling", title = "polling lock", maker = "lock", options = { poll = true }, variant = true },
  exclusive { id = "non_reentrant", title = "non-reentrant lock", maker = "lock", options = { reentrant = false },
              variant = true },
  exclusive { id = "fair", title = "fair lock", maker = "fair_lock", java = true },
  exclusive { id = "write", title = "write lock", maker = "rwlock", side = "writer", java = true },
  { id = "read", title = "read lock", maker = "rwlock", side = "reader", hold = true, lock = true, rival = "write",
    reentrant = true, java = true },
  exclusive { id = "multi", title = "multi lock", maker = "multi_lock", compound = true },
  exclusive { id = "red", title = "red lock", maker = "red_lock", compound = true, servers = 3 },
  { id = "periodic", title = "periodic lock", maker = "lock", options = { every = 60 }, folder = "periodic_lock" },
  { id = "once", title = "once", maker = "once" },
  { id = "semaphore", title = "semaphore", maker = "semaphore", java = true },
  { id = "permits", title = "expirable semaphore", maker = "expirable_semaphore", hold = true, java = true },
  { id = "latch", title = "latch", maker = "latch", java = true },
  { id = "limiter", title = "rate limiter", maker = "rate_limiter", options = { rate = 3, per = 600 }, java = true },
  { id = "stock", title = "stock", maker = "stock" },
  { id = "cart", title = "cart", maker = "cart", compound = true },
  { id = "room", title = "waiting room", maker = "waiting_room" },
}

--- The entry of `kinds.all` with this id.
function kinds.get(id)
  for _, kind in ipairs(kinds.all) do
    if kind.id == id then
      return kind
    end
  end
  error("no kind has the id " .. tostring(id), 2)
end

--- The ids of the kinds that have or lack the given traits, as in `kinds.ids { hold = true, compound = false }`.
function kinds.ids(traits)
  local ids = {}
  for _, kind in ipairs(kinds.all) do
    local fits = true
    for trait, wanted in pairs(traits or {}) do
      fits = fits and (kind[trait] or false) == wanted
    end
    ids[#ids + 1] = fits and kind.id or nil
  end
  return ids
end

--- A handle of any kind. A compound one gets a member on each of `clients`, or two in one slot if there is one client.
function kinds.open_on(clients, id, name)
  local kind, first = kinds.get(id), clients[1]
  if kind.compound then
    local members = {}
    for i, client in ipairs(clients) do
      members[i] = client:lock(name)
    end
    members[2] = members[2] or first:lock("{" .. name .. "}:second")
    return redlatch[kind.maker](members)
  end
  local handle = first[kind.maker](first, name, kind.options)
  return kind.side and handle[kind.side](handle) or handle
end

--- Like `open_on`, with a new client for each of `urls`.
function kinds.open_at(urls, id, name)
  local clients = {}
  for i, url in ipairs(urls) do
    clients[i] = assert(redlatch.new(url))
  end
  return kinds.open_on(clients, id, name)
end

function kinds.open(client, id, name)
  return kinds.open_on({ client }, id, name)
end

--- Opens `{ kind, name, server }` on a new client, where `server` is a URL or client options, or `{ kind, members }`
--- where the kind is "multi" or "red" and each member is such a table. Members on one URL share a client.
function kinds.connect(subject, clients)
  clients = clients or {}
  if subject.members then
    local locks = {}
    for i, member in ipairs(subject.members) do
      locks[i] = kinds.connect(member, clients)
    end
    return redlatch[kinds.get(subject.kind).maker](locks)
  end
  clients[subject.server] = clients[subject.server] or assert(redlatch.new(subject.server))
  return kinds.open(clients[subject.server], subject.kind, subject.name)
end

--- The subject for a red lock on `name` over `servers`.
function kinds.red(servers, name)
  local members = {}
  for i, server in ipairs(servers) do
    members[i] = { kind = "plain", name = name, server = server.url }
  end
  return { kind = "red", members = members }
end

return kinds
