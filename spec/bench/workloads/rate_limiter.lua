-- luacheck: read globals redlatch
local field = require "spec.bench.field"
local format = require "spec.bench.format"
local peer = require "spec.support.peer"
local probe = require "spec.bench.probe"
local redis = require "spec.support.redis"
local stats = require "spec.bench.stats"

local NAME, TAKES, LIMITERS, BATCH = "bench:lock:limiter", 1000000, 100000, 20000

-- Stores takes of one permit as Redisson would, each in the limiter whose turn it is.
local PLANT = [[
local now, name, limiters, first, last, rate, interval = redis.call("TIME")[1] * 1000, unpack(ARGV)
for take = tonumber(first), tonumber(last) do
  local serial = take % limiters + 1
  local limiter = name .. (serial > 1 and serial or "")
  if take <= tonumber(limiters) then
    redis.call("HSET", limiter, "rate", rate, "interval", interval, "type", "0", "keepAliveTime", "3600000")
    redis.call("SET", "{" .. limiter .. "}:value", rate)
  end
  local member = struct.pack("Bc0I", 16, string.format("%016d", take), 1)
  redis.call("ZADD", "{" .. limiter .. "}:permits", string.format("%d", now), member)
  redis.call("DECR", "{" .. limiter .. "}:value")
end]]

local function plant(server, limiters, takes, rate, interval_ms)
  for first = 1, takes, BATCH do
    server:call("EVAL", PLANT, 0, NAME, limiters, first, math.min(first + BATCH - 1, takes), rate, interval_ms)
  end
  return server
end

local function try_for(url, name, limiters, seconds, outcome)
  local client, calls = assert(redlatch.new(url)), 0
  local deadline = redlatch.now() + seconds
  while redlatch.now() < deadline do
    local serial = calls * 7919 % limiters + 1
    local granted, message = client:rate_limiter(name .. (serial > 1 and serial or "")):try()
    assert((granted or message) == outcome, message)
    calls = calls + 1
  end
  return calls
end

local function prepare(trial)
  local seconds = trial.duration / 2
  local function enter(contender, server, work)
    trial:enter(contender, function()
      local costs, calls = probe.costs(server, work)
      return { rate = calls / seconds, script_us = costs.script_us / calls }
    end)
  end
  local function enter_ours(id, label, server, limiters, outcome)
    trial:in_each_build({ id = id, label = "redlatch, " .. label, ours = true }, function(contender)
      enter(contender, server, function()
        return peer.start_with({ env = contender.env }, try_for, server.url, NAME, limiters, seconds, outcome):join()
      end)
    end)
  end
  local function planted(...)
    return plant(trial:own(redis.start()), ...)
  end

  local takes, limiters = trial:scaled(TAKES), trial:scaled(LIMITERS)
  enter_ours("small", "1,000 in 0.01 s", plant(trial.server, 1, 1, 1000, 10), 1, true)
  enter_ours("large", format.number(takes) .. " takes in the window", planted(1, takes, 2 * TAKES, 3600000), 1, true)
  enter_ours("many", format.number(limiters) .. " limiters", planted(limiters, limiters, 1000, 10), limiters, true)
  enter_ours("refused", "refused", planted(1, 5, 5, 3600000), 1, "busy")
  if not trial.peers then
    return
  end

  local java = field.hire(trial, "redisson", 1)
  java:ask("use", "limiter", 0)
  java:work("cycle", trial.warm_up / 10)
  enter({ id = "redisson", label = "Redisson, 1,000 in 0.01 s", peer = true }, trial.server, function()
    return java:work("cycle", seconds)[1][1]
  end)
end

return {
  name = "rate-limiter",
  title = "One process, taking from a rate limiter",
  prepare = prepare,
  sized = true,
  columns = { { "rate", "Calls a second" }, { "script_us", "Script µs a call" } },
  targets = {
    { "Redis time with 1,000,000 takes over few", stats.ratio("script_us", "large", { "small" }), at_most = 1.25 },
    { "Redis time with 100,000 limiters over one", stats.ratio("script_us", "many", { "small" }), at_most = 1.25 },
    { "Rate over Redisson", stats.ratio("rate", "small", { "redisson" }), above = 1 },
  },
}
