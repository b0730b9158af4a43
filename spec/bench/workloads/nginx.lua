-- Selling from nginx under wrk, by lock, semaphore and stock. The handlers are in ../nginx_sales.lua.
local crew = require "spec.bench.crew"
local nginx = require "spec.support.nginx"
local probe = require "spec.bench.probe"
local process = require "spec.support.process"
local redlatch = require "redlatch"
local serialize = require "spec.support.serialize"
local stats = require "spec.bench.stats"
local wait = require "spec.support.wait"

local PERMITS, STOCK, STOCK_OPTIONS, SUPPLY = "bench:permits", "bench:stock", { per_buyer = 1 }, 1000000000

local UNLOCK = [[
if redis.call("GET", KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call("DEL", KEYS[1])]]

-- The record lets a request be resent without taking a second permit.
local TAKE_PERMIT = [[
if redis.call("EXISTS", KEYS[2]) == 1 then return 1 end
if tonumber(redis.call("GET", KEYS[1])) < 1 then return 0 end
redis.call("DECR", KEYS[1])
redis.call("SET", KEYS[2], 1, "PX", 6000)
return 1]]

local WRK_REPORT = [[
function done(summary, latency)
  print("figures", summary.requests, summary.duration, latency:percentile(99))
end]]

-- The request that `buy` sends, and where in it the order and buyer ids stand.
local function record_buy(server)
  local id = "0123456789abcdef"
  local requests = probe.record(server, function(client)
    local stock = client:stock(STOCK, STOCK_OPTIONS)
    server:call "FLUSHALL"
    assert(stock:init(1))
    assert(stock:buy { order = id, buyer = id })
  end)
  local buy, positions = requests[#requests], {}
  for position, word in ipairs(buy) do
    positions[#positions + 1] = word == id and position or nil
  end
  assert(#positions == 2, "the recorded request does not name the order and the buyer")
  return buy, positions
end

local function start_nginx(trial, way)
  local plan = {
    way = way,
    lock = crew.LOCK,
    counter = crew.COUNTER,
    permits = PERMITS,
    stock = STOCK,
    stock_options = STOCK_OPTIONS,
    port = trial:port(),
    unlock_sha = trial.server:call("SCRIPT", "LOAD", UNLOCK),
    permit_sha = trial.server:call("SCRIPT", "LOAD", TAKE_PERMIT),
  }
  if way == "buy_script" then
    plan.buy, plan.id_positions = record_buy(trial.server)
  end
  return trial:own(nginx.start {
    workers = 2,
    http = "lua_shared_dict tally 1m; keepalive_requests 1000000000;",
    files = {
      ["plan.lua"] = "return " .. serialize(plan),
      ["sell.lua"] = process.read_file "spec/bench/nginx_sales.lua",
    },
    routes = {
      ["/sell"] = 'require "sell" ()',
      ["/tally"] = 'ngx.print(ngx.shared.tally:get "started", " ", ngx.shared.tally:get "finished")',
    },
  })
end

local function send_crowd(web, seconds)
  local script = process.write_file(web.dir .. "/report.lua", WRK_REPORT)
  local duration = ("-d%ds"):format(math.ceil(seconds))
  local argv = { "wrk", "-t1", "-c100", duration, "--timeout", "60s", "-s", script, web.url .. "/sell" }
  local _, output = process.run(argv, { timeout = seconds + 60 })
  local requests, elapsed_us, p99_us = output:match "figures%s+(%d+)%s+(%d+)%s+(%d+)"
  assert(requests and not output:find "Non%-2xx" and not output:find "Socket errors", output .. web:error_log())
  return { rate = requests / elapsed_us * 1e6, p99 = p99_us / 1000 }
end

-- Requests go on after wrk has hung up. Returns how many have ever finished and `sold()`, read while none was running.
local function settle(web, sold)
  return table.unpack(wait.for_(function()
    assert(web:error_log() == "", web:error_log())
    local tally = web:request "/tally"
    local started, finished = tally:match "(%S+) (%S+)"
    local counts = started == finished and { tonumber(finished), sold() }
    return web:request "/tally" == tally and counts
  end, 60, "the last requests to finish"))
end

-- `goods.supply(client)` fills an empty Redis, and `goods.sold(client)` reads what has gone since.
local function enter(trial, client, goods, contender)
  local web, earlier = start_nginx(trial, contender.id), 0
  trial:enter(contender, function()
    trial.server:call "FLUSHALL"
    assert(goods.supply(client))
    local costs, figures = probe.costs(trial.server, function()
      return send_crowd(web, trial.duration)
    end)
    local finished, sold = settle(web, function()
      return goods.sold(client)
    end)
    assert(sold == finished - earlier, ("lost updates: %d sales, %d in Redis"):format(finished - earlier, sold))
    figures.commands, earlier = costs.commands / sold, finished
    return figures
  end)
end

local function workload(goods)
  return {
    name = "nginx-" .. goods.way,
    title = "nginx, " .. goods.way,
    way = goods.way,
    columns = { { "rate", "Sales a second" }, { "p99", "p99 response, ms" }, { "commands", "Commands a sale" } },
    targets = goods.targets,
    prepare = function(trial)
      local client = assert(redlatch.new(trial.server.url))
      trial:defer(function()
        client:close()
      end)
      enter(trial, client, goods, { id = goods.way, label = "redlatch", ours = true })
      for _, rival in ipairs(trial.peers and goods.rivals or {}) do
        enter(trial, client, goods, { id = rival[1], label = rival[2], peer = true })
      end
    end,
  }
end

return {
  lock = workload {
    way = "lock",
    rivals = { { "worker_queue", "resty.redis, per-worker queue" }, { "retry_loop", "resty.redis, 1 ms retry" } },
    supply = function(client)
      return client:call("SET", crew.COUNTER, 0)
    end,
    sold = function(client)
      return tonumber((assert(client:call("GET", crew.COUNTER))))
    end,
    targets = {
      { "Rate over the loop that retries every 1 ms", stats.ratio("rate", "lock", { "retry_loop" }), at_least = 10 },
      { "Rate over the per-worker queue", stats.ratio("rate", "lock", { "worker_queue" }), at_least = 1.2 },
    },
  },
  semaphore = workload {
    way = "semaphore",
    rivals = { { "permit_script", "resty.redis, recording script" } },
    supply = function(client)
      return client:semaphore(PERMITS):init(SUPPLY)
    end,
    sold = function(client)
      return SUPPLY - assert(client:semaphore(PERMITS):available())
    end,
    targets = {
      {
        "Rate over a script that also records its request",
        stats.ratio("rate", "semaphore", { "permit_script" }),
        at_least = 1.2,
      },
    },
  },
  stock = workload {
    way = "stock",
    rivals = { { "buy_script", "resty.redis, our script" } },
    supply = function(client)
      return client:stock(STOCK):init(SUPPLY)
    end,
    sold = function(client)
      return assert(client:stock(STOCK):counts()).sold
    end,
    targets = {
      {
        "Rate over the same script through resty.redis",
        stats.ratio("rate", "stock", { "buy_script" }),
        at_least = 1.2,
      },
    },
  },
}
