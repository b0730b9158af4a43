-- nginx with two workers, selling in one of the ways in nginx_sales.lua, and a crowd from wrk.
local builds = require "spec.bench.builds"
local crew = require "spec.bench.crew"
local nginx = require "spec.support.nginx"
local probe = require "spec.bench.probe"
local process = require "spec.support.process"
local redlatch = require "redlatch"
local serialize = require "spec.support.serialize"
local wait = require "spec.support.wait"

local web =
  { PERMITS = "bench:permits", STOCK = "bench:stock", LIMITER = "bench:limiter", STOCK_OPTIONS = { per_buyer = 1 } }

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

-- The least that an order needs: a repeat finds it, a buyer has one, and the count goes down.
local PLACE_ORDER = [[
if redis.call("HEXISTS", KEYS[2], ARGV[1]) == 1 then return "sold" end
if redis.call("HEXISTS", KEYS[3], ARGV[2]) == 1 then return "over_limit" end
if tonumber(redis.call("GET", KEYS[1])) < 1 then return "sold_out" end
redis.call("DECR", KEYS[1])
redis.call("HSET", KEYS[2], ARGV[1], ARGV[2])
redis.call("HSET", KEYS[3], ARGV[2], 1)
return "sold"]]

local WRK_REPORT = [[
function done(summary, latency)
  print("figures", summary.requests, summary.duration, latency:percentile(99))
end]]

local TALLY = 'local t = ngx.shared.tally ngx.print(t:get(0) or "0 1 0", " ", t:get(1) or "0 1 0")'

--- For a baseline's contender, what leads nginx to that build. The workers may not enter it, so they get a copy.
function web.environment(contender)
  if not contender.twin_of then
    return nil
  end
  local dir, root = process.temp_dir(), builds.BASELINE
  assert(process.run { "cp", "-R", root .. "/lua", root .. "/.build/luajit/redlatch", "spec", dir } == 0)
  assert(process.run { "chmod", "-R", "a+rX", dir } == 0)
  local lua_path = ("%s/?.lua;%s/lua/?.lua;%s/lua/?/init.lua;;"):format(dir, dir, dir)
  return { LUA_PATH = lua_path, LUA_CPATH = dir .. "/?.so;;" }
end

local Site = {}
Site.__index = Site

--- Starts nginx for the length of the trial. It sells in the `way` of the contender, and uses its `server`, `replicas`
--- and limiter's `figures`, if it has any. With `waits`, resty.redis follows each script by a WAIT.
function web.start(trial, contender)
  local redis = contender.server or trial.server
  local plan = {
    way = contender.way,
    lock = crew.LOCK,
    counter = crew.COUNTER,
    permits = web.PERMITS,
    stock = web.STOCK,
    stock_options = web.STOCK_OPTIONS,
    limiter = web.LIMITER,
    figures = contender.figures,
    replicas = contender.replicas,
    waits = contender.waits,
    port = contender.server and redis.port or trial:port(),
    unlock_sha = redis:call("SCRIPT", "LOAD", UNLOCK),
    permit_sha = redis:call("SCRIPT", "LOAD", TAKE_PERMIT),
    order_sha = redis:call("SCRIPT", "LOAD", PLACE_ORDER),
  }
  local server = trial:own(nginx.start {
    workers = 2,
    env = web.environment(contender),
    http = 'lua_shared_dict tally 1m; keepalive_requests 1000000000; lua_package_path "${prefix}?.lua;;";',
    files = {
      ["plan.lua"] = "return " .. serialize(plan),
      ["sell.lua"] = process.read_file "spec/bench/nginx_sales.lua",
    },
    init_worker = 'require "sell"',
    routes = { ["/sell"] = 'require "sell" ()', ["/tally"] = TALLY },
  })
  return setmetatable({ server = server, workers = server:workers(), finished = { 0, 0 } }, Site)
end

--- The processor time that the workers have used.
function Site:cpu_us()
  local total = 0
  for _, pid in ipairs(self.workers) do
    local user, system =
      process.read_file("/proc/" .. pid .. "/stat"):match(".*%) " .. ("%S+ "):rep(11) .. "(%d+) (%d+)")
    total = total + (user + system) * 1e4
  end
  return total
end

--- Keeps so many connections busy for `seconds`, rounded up, and calls `meanwhile`. Returns `{ rate, p99 }`.
function Site:send_crowd(seconds, connections, meanwhile)
  local script = process.write_file(self.server.dir .. "/report.lua", WRK_REPORT)
  local duration, url = ("-d%ds"):format(math.ceil(seconds)), self.server.url .. "/sell"
  local wrk = process.spawn { "wrk", "-t1", "-c" .. connections, duration, "--timeout", "60s", "-s", script, url }
  if meanwhile then
    meanwhile()
  end
  local _, output = wrk:wait(seconds + 60)
  local requests, elapsed_us, p99_us = output:match "figures%s+(%d+)%s+(%d+)%s+(%d+)"
  local failed = not requests or output:find "Non%-2xx" or output:find "Socket errors"
  assert(not failed, output .. self.server:error_log():sub(1, 2000))
  return { rate = requests / elapsed_us * 1e6, p99 = p99_us / 1000 }
end

--- Requests go on after wrk has hung up. Waits until both workers have twice shown the same counts with none running.
--- Returns how many have finished since the last call, and the least-served worker's part over an even share.
function Site:settle()
  local seen, first, second = {}, nil, nil
  wait.for_(function()
    assert(self.server:error_log() == "", self.server:error_log():sub(1, 2000))
    local beat, counts, other_beat, other_counts = self.server:request("/tally"):match "(%d+) (%d+ %d+) (%d+) (%d+ %d+)"
    first, second = counts:match "^(%d+) %1$", other_counts:match "^(%d+) %1$"
    if counts .. " " .. other_counts ~= seen.counts then
      seen = { counts = counts .. " " .. other_counts, beat, other_beat }
    end
    return first and second and beat - seen[1] > 1 and other_beat - seen[2] > 1
  end, 60, "the last requests to finish")
  local earlier = self.finished
  self.finished = { tonumber(first), tonumber(second) }
  first, second = first - earlier[1], second - earlier[2]
  return first + second, 2 * math.min(first, second) / (first + second)
end

--- Enters a contender whose every request must show in its books. `books.open(client)` fills an empty Redis, and
--- `books.agree(client, count)` says whether that shows `count` requests.
function web.enter(trial, entrant, books, connections, seconds)
  trial:in_each_build(entrant, function(contender)
    local site, server = web.start(trial, contender), contender.server or trial.server
    local client = assert(redlatch.new(server.url))
    trial:defer(function()
      client:close()
    end)
    trial:enter(contender, function()
      server:call "FLUSHALL"
      assert(books.open(client))
      local cpu_before = site:cpu_us()
      local costs, figures = probe.costs(server, function()
        local figures = site:send_crowd(seconds, connections)
        figures.count, figures.share = site:settle()
        return figures
      end)
      assert(books.agree(client, figures.count), ("the books do not show %d requests"):format(figures.count))
      figures.nginx_us = (site:cpu_us() - cpu_before) / figures.count
      if costs.scripts > 0 then
        figures.redis_us, figures.batch = costs.cpu_us / figures.count, figures.count / costs.scripts
      end
      return figures
    end)
  end)
end

return web
