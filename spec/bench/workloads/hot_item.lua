-- Requests to two nginx workers that all want one stock, semaphore or rate limiter.
local crew = require "spec.bench.crew"
local redis = require "spec.support.redis"
local replication = require "spec.support.replication"
local stats = require "spec.bench.stats"
local web = require "spec.bench.web"

local SUPPLY, CROWD = 1000000000, 1000
local OPEN, SHUT = { rate = SUPPLY, per = 3600 }, { rate = 5, per = 3600 }

-- Books that fall by `each` for a request: `left(client)` must start at `start`.
local function falling(start, each, open, left)
  return {
    open = open,
    agree = function(client, count)
      return assert(left(client)) == start - each * count
    end,
  }
end

local function stock_books(supply, rules)
  return falling(supply, math.min(supply, 1), function(client)
    return client:stock(web.STOCK):init(supply, rules)
  end, function(client)
    local counts = assert(client:stock(web.STOCK):counts())
    return counts.reserved == 0 and counts.sold + counts.available == supply and counts.available
  end)
end

local function limiter_books(figures, taken)
  return falling(figures.rate - taken, taken == 0 and 1 or 0, function(client)
    return client:rate_limiter(web.LIMITER, figures):try(taken)
  end, function(client)
    return client:rate_limiter(web.LIMITER, figures):available()
  end)
end

local function count_books(key, each)
  return falling(SUPPLY, each, function(client)
    return client:semaphore(key):init(SUPPLY)
  end, function(client)
    return client:semaphore(key):available()
  end)
end

local RULES = { per_buyer = 1, opens = 1, closes = 4000000000, feed = true }

-- By their names in nginx_sales.lua.
local WAYS = {
  nothing = { label = "A handler that does nothing", books = count_books(crew.COUNTER, 0) },
  buy = { label = "`stock:buy`", ours = true, books = stock_books(SUPPLY) },
  sold_out = { label = "`stock:buy`, sold out", ours = true, books = stock_books(0) },
  reserve = { label = "`reserve` and `confirm`, with rules and feed", ours = true, books = stock_books(SUPPLY, RULES) },
  semaphore = { label = "`semaphore:try`", ours = true, books = count_books(web.PERMITS, 1) },
  limiter = { label = "`limiter:try`", ours = true, figures = OPEN, books = limiter_books(OPEN, 0) },
  limited = { label = "`limiter:try`, refused", ours = true, figures = SHUT, books = limiter_books(SHUT, SHUT.rate) },
  order_script = { label = "resty.redis, a bare order script", peer = true, books = count_books(crew.COUNTER, 1) },
  permit_script = { label = "resty.redis, a bare permit script", peer = true, books = count_books(web.PERMITS, 1) },
}

-- `changes` may have another `id`, a `note` for the label, `connections`, and what web.start reads.
local function enter(trial, way, changes)
  local contender = setmetatable(changes or {}, { __index = WAYS[way] })
  contender.way, contender.id = way, contender.id or way
  contender.label = contender.label .. (contender.note and ", " .. contender.note or "")
  local connections = contender.connections or math.max(trial:scaled(CROWD), 20)
  web.enter(trial, contender, contender.books, connections, trial.duration * (contender.connections and 1 or 2))
end

local function entering(ways)
  return function(trial)
    for _, way in ipairs(ways) do
      enter(trial, way)
    end
  end
end

local RATE, REDIS, BATCH =
  { "rate", "Requests a second" }, { "redis_us", "Redis µs" }, { "batch", "Requests a script" }
local P99 = { "p99", "p99 response, ms" }

local hot_item = {}

hot_item.crowd = {
  name = "hot-item",
  title = "nginx, 1,000 connections",
  charted = true,
  sized = true,
  prepare = entering {
    "nothing",
    "buy",
    "order_script",
    "sold_out",
    "reserve",
    "semaphore",
    "permit_script",
    "limiter",
    "limited",
  },
  columns = { RATE, { "rate", "Of nothing", over = "nothing" }, REDIS, { "nginx_us", "nginx µs" }, BATCH },
  targets = {
    { "`buy`: rate over a handler that does nothing", stats.ratio("rate", "buy", { "nothing" }), at_least = 0.6 },
    { "`buy`: rate over a bare script by resty.redis", stats.ratio("rate", "buy", { "order_script" }), at_least = 2.5 },
    { "`buy`: Redis µs", stats.figure("redis_us", "buy"), at_most = 6.7 },
    { "`semaphore:try`: rate over a bare script", stats.ratio("rate", "semaphore", { "permit_script" }), above = 1.2 },
  },
}

hot_item.distant = {
  name = "hot-item",
  title = "nginx, 1,000 connections",
  prepare = entering { "buy", "order_script" },
  columns = { RATE, P99, REDIS, BATCH },
  targets = {},
}

hot_item.latency = {
  name = "latency",
  title = "nginx, fewer connections",
  prepare = function(trial)
    for _, connections in ipairs { 1, 100 } do
      for _, way in ipairs { "buy", "order_script" } do
        local note = connections == 1 and "one caller" or "100 connections"
        enter(trial, way, { id = way .. connections, note = note, connections = connections })
      end
    end
  end,
  columns = { RATE, P99, REDIS, BATCH },
  targets = {
    { "p99 with 100 connections over resty.redis", stats.ratio("p99", "buy100", { "order_script100" }), at_most = 1 },
  },
}

hot_item.durable = {
  name = "durable",
  title = "nginx, 1,000 connections, durable orders",
  max_rounds = 3,
  prepare = function(trial)
    local primary = trial:own(redis.start())
    trial:own(replication.start_replica(primary))
    replication.await(primary, 1)
    enter(trial, "buy", { id = "replica", note = "a replica confirms", server = primary })
    enter(trial, "buy", { id = "unconfirmed", note = "`replicas = 0`", server = primary, replicas = 0 })
    enter(trial, "order_script", { id = "replica_script", note = "`WAIT`", server = primary, waits = true })
    local syncing =
      trial:own(redis.start { "--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0" })
    enter(trial, "buy", { id = "fsync", note = "`appendfsync always`", server = syncing })
    enter(trial, "order_script", { id = "fsync_script", note = "`appendfsync always`", server = syncing })
  end,
  columns = { RATE, P99, REDIS, BATCH },
  targets = {},
}

return hot_item
