-- How long each call on a stock of a million orders or units keeps Redis from other work, by its slow log.
local redlatch = require "redlatch"
local stats = require "spec.bench.stats"
local wait = require "spec.support.wait"

local ORDERS, BATCH, LAPSED_SHARE, WITH_DATA = 1000000, 50000, 20, 2000
local UNITS, WAITING, CROWD = 1000000, 100000, 300

-- Ordering a million times would take most of a minute, so Redis writes what the orders would have.
local STORE_ORDERS = [[
  for serial = tonumber(ARGV[1]), tonumber(ARGV[2]) do
    local id, buyer = string.format("order-%010d", serial), string.format("buyer-%010d", serial)
    local lapsed = serial % ARGV[3] == 0
    redis.call("HSET", KEYS[2], id, (lapsed and "r 1 1 " or "s 1 0 ") .. buyer)
    redis.call("HSET", KEYS[3], buyer, "1")
    redis.call("HINCRBY", KEYS[1], lapsed and "reserved" or "sold", "1")
    if lapsed then
      redis.call("ZADD", KEYS[4], "1", id)
    end
  end]]

local STORE_EVENTS = [[
  for serial = tonumber(ARGV[1]), tonumber(ARGV[2]) do
    redis.call("XADD", KEYS[1], "*", "at_ms", "1", "order", string.format("order-%010d", serial), "state", "sold",
      "count", "1", "buyer", string.format("buyer-%010d", serial), "expires_ms", "0")
  end]]

local function store(server, orders, script, ...)
  local keys = { ... }
  for first = 1, orders, BATCH do
    local words = table.move({ first, math.min(first + BATCH - 1, orders), LAPSED_SHARE }, 1, 3, #keys + 1, { ... })
    server:call("EVAL", script, #keys, table.unpack(words))
  end
end

-- `stored` is how many things the calls store.
local function watch(trial, id, label, calls, stored)
  local server, times = trial.server, {}
  local bytes = server:info "used_memory"
  server:call("SLOWLOG", "RESET")
  calls()
  for _, entry in ipairs(server:call("SLOWLOG", "GET", 1000000)) do
    times[#times + 1] = entry[4][1]:find "^EVAL" and entry[3] / 1000 or nil
  end
  local figures = { longest = stats.percentile(times, 1), median = stats.median(times), scripts = #times }
  server:call("SLOWLOG", "RESET")
  figures.p99, figures.bytes = stats.percentile(times, 0.99), stored and (server:info "used_memory" - bytes) / stored
  trial:enter({ id = id, label = label, ours = true }, function()
    return figures
  end)
end

local function in_a_crowd(count, fn)
  local loop = require("cqueues").new()
  for first = 1, CROWD do
    loop:wrap(function()
      for serial = first, count, CROWD do
        fn(("order-%010d"):format(serial), ("buyer-%010d"):format(serial))
      end
    end)
  end
  assert(loop:loop())
end

local function watch_units(trial, client)
  local stock, units, waiting, added = client:stock "bench:units", trial:scaled(UNITS), trial:scaled(WAITING), 0
  local function add(count)
    for first = 1, count, 1000 do
      local names = {}
      for at = 1, math.min(1000, count - first + 1) do
        names[at] = ("codes-%010d"):format(added + at)
      end
      added = added + #names
      assert(stock:add(names))
    end
  end
  assert(stock:init({ "none" }, { wait_list = waiting, reservation = 3600 }) and stock:remove { "none" })
  watch(trial, "join", "`reserve`, joining a wait list of 100,000", function()
    in_a_crowd(waiting, function(id, buyer)
      assert(assert(stock:reserve { order = id, buyer = buyer, wait_list = true }).place)
    end)
  end, waiting)
  watch(trial, "poll", "`order` of those that wait", function()
    in_a_crowd(waiting / 5, function(id)
      assert(assert(stock:order(id)).place)
    end)
  end)
  watch(trial, "serve", "`add` and `counts`, serving them all", function()
    add(waiting)
    assert(assert(stock:counts()).waiting == 0, "some were not served")
  end)
  watch(trial, "add", "`add` of 1,000 units, up to 1,000,000", function()
    add(units - waiting)
  end, units - waiting)
  local last
  assert(stock:configure { reservation = trial.scale < 1 and 0.5 or 5 })
  watch(trial, "take", "`reserve` of one of them", function()
    in_a_crowd(waiting / 2, function(id, buyer)
      last = assert(stock:reserve { order = "+" .. id, buyer = buyer })
    end)
  end)
  redlatch.sleep(math.max(0, last.expires_at + 1 - os.time()))
  watch(trial, "lapse", "`counts`, after those have all lapsed", function()
    assert(assert(stock:counts()).reserved == waiting, "some were not swept")
  end)
  watch(trial, "units", "`units`, to the end", function()
    for _ in stock:units() do
      units = units - 1
    end
    assert(units == 0, "units are missing")
  end)
  assert(stock:delete())
end

local function prepare(trial)
  local server, orders = trial.server, trial:scaled(ORDERS)
  local client = assert(redlatch.new { url = server.url, io_timeout = 120 })
  local stock, data = client:stock "bench:stock", ("x"):rep(4096)
  local function key(word)
    return (stock:feed_key():gsub("feed", word))
  end
  trial:defer(function()
    client:close()
  end)
  assert(stock:init(orders))
  store(server, orders, STORE_ORDERS, "bench:stock", key "orders", key "buyers", key "reservations")
  store(server, orders, STORE_EVENTS, stock:feed_key())
  -- Above the time of most commands that a script runs, since the log has those too.
  server:call("CONFIG", "SET", "slowlog-log-slower-than", 10)
  server:call("CONFIG", "SET", "slowlog-max-len", 1000000)

  watch(trial, "configure", "`configure`, converting it", function()
    assert(stock:configure { per_buyer = 1, feed = true })
  end)
  watch(trial, "counts", "`counts`, after one order in 20 has lapsed", function()
    assert(assert(stock:counts()).reserved == 0, "some were not swept")
  end)
  watch(trial, "orders", "`orders`, to the end", function()
    local seen = 0
    for _ in stock:orders() do
      seen = seen + 1
    end
    assert(seen >= orders, "orders are missing")
  end)
  local cursor = server:call("XREVRANGE", stock:feed_key(), "+", "-", "COUNT", 1)[1][1]
  watch(trial, "reserve", "`reserve`, with 4 KiB of data", function()
    for serial = 1, trial:scaled(WITH_DATA) do
      assert(stock:reserve { order = serial, buyer = serial, data = data })
    end
  end)
  watch(trial, "events", "`events`, the longest lists, with and without that data", function()
    for _ = 1, 20 do
      assert(assert(stock:events { count = 1000 })[1] and assert(stock:events { count = 1000, after = cursor })[1])
    end
  end)
  watch(trial, "trim", "`trim` of an event for each order", function()
    assert(stock:trim(cursor))
  end)
  store(server, orders, STORE_EVENTS, stock:feed_key())
  watch(trial, "delete", "`delete`, with such a feed", function()
    assert(stock:delete())
  end)
  server:call("FLUSHALL", "SYNC")
  wait.for_(function()
    return server:info "lazyfree_pending_objects" == 0
  end, 60, "the orders to be freed")
  watch_units(trial, client)
end

local function highest(key)
  return function(round)
    local most = 0
    for _, figures in pairs(round) do
      most = math.max(most, figures[key])
    end
    return most
  end
end

return {
  name = "stock-pauses",
  title = "A stock of 1,000,000 orders or units",
  prepare = prepare,
  sized = true,
  max_rounds = 1,
  columns = {
    { "median", "Median script, ms" },
    { "p99", "p99, ms" },
    { "longest", "Longest, ms" },
    { "scripts", "Scripts" },
    { "bytes", "Bytes each" },
  },
  targets = {
    { "The highest p99 of a call's scripts, ms", highest "p99", at_most = 2 },
    { "Longest script, ms", highest "longest", at_most = 10 },
  },
}
