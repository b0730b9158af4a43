-- A million visitors in one line, with ids of 32 bytes: what their calls cost Redis, and how long one can keep it busy.
-- luacheck: read globals redlatch
local peer = require "spec.support.peer"
local probe = require "spec.bench.probe"

local NAME, VISITORS, ASKING = "bench:room", 1000000, 200000

-- Moves the room's clock on by an hour, so that all in line have gone.
local ALL_LEAVE = [[
  local state = redis.call("HGET", KEYS[1], "state")
  local clock = struct.pack("<d", struct.unpack("<d", state, 9) + 3600000)
  return redis.call("HSET", KEYS[1], "state", string.sub(state, 1, 8) .. clock .. string.sub(state, 17))]]

-- Has `count` of the visitors call `enter`, each far from the last in line unless they are joining. With a `rate` they
-- come evenly, so many a second. Returns the seconds taken, and the calls a second that their `retry_after` adds up to.
local function ask(url, name, visitors, count, callers, stride, rate)
  local room, loop = assert(redlatch.new { url = url, io_timeout = 60 }):waiting_room(name), require("cqueues").new()
  local asked, advised, began = 0, 0, redlatch.now()
  for _ = 1, callers do
    loop:wrap(function()
      while asked < count do
        local serial, early = asked * stride % visitors + 1, rate and began + asked / rate - redlatch.now() or 0
        asked = asked + 1
        if early > 0 then
          redlatch.sleep(early)
        end
        local visit = assert(room:enter(("%08x"):format(serial * 2654435761 % 2 ^ 32):rep(4)))
        assert(visit.state == "waiting" and (stride == 1 or math.abs(visit.place - serial) < 2000), "a wrong place")
        advised = advised + 1 / visit.retry_after
      end
    end)
  end
  assert(loop:loop())
  return { seconds = redlatch.now() - began, advised = advised * visitors / count }
end

local function prepare(trial)
  local server, visitors, asking = trial.server, trial:scaled(VISITORS), trial:scaled(ASKING)
  local client = assert(require("redlatch").new { url = server.url, io_timeout = 600 })
  local room, empty_bytes, bytes = client:waiting_room(NAME), server:info "used_memory", nil
  trial:defer(function()
    client:close()
  end)
  assert(room:init { capacity = 1000, grace = 600, keep = 3600 })
  for id = 1, 1000 do
    assert(room:enter(id) and room:extend(id, 7200))
  end
  server:call("CONFIG", "SET", "slowlog-log-slower-than", 2000)
  server:call("CONFIG", "SET", "slowlog-max-len", 100000)

  local function measure(id, label, count, work)
    local costs, outcome = probe.costs(server, work)
    local slow = 0
    for _, entry in ipairs(server:call("SLOWLOG", "GET", 100000)) do
      slow = slow + (entry[4][1]:find "^EVAL" and 1 or 0)
    end
    server:call("SLOWLOG", "RESET")
    bytes = bytes or (server:info "used_memory" - empty_bytes) / visitors
    local figures = {
      cpu_us = costs.cpu_us / count,
      batch = count / costs.scripts,
      cores = id == "advised" and costs.cpu_us / count * outcome.rate / 1e6 or nil,
      script_ms = costs.script_us / costs.scripts / 1000,
      slow = 100 * slow / costs.scripts,
      bytes = bytes,
    }
    trial:enter({ id = id, label = label, ours = true }, function()
      return figures
    end)
    return outcome
  end
  local function measure_asking(id, label, count, callers, stride, rate)
    return measure(id, label, count, function()
      local outcome = peer.start(ask, server.url, NAME, visitors, count, callers, stride, rate):join(600)
      outcome.rate = rate
      return outcome
    end)
  end

  measure_asking("join", "Joining", visitors, 500, 1)
  local advised = measure_asking("batched", "Asking again, batched", asking, 500, 7919).advised
  measure_asking("advised", "Asking again, as often as advised", asking, 500, 7919, advised)
  measure_asking("alone", "Asking again, one call at a time", math.ceil(asking / 20), 1, 7919)
  assert(assert(room:counts()).waiting == visitors, "visitors are missing")
  server:call("EVAL", ALL_LEAVE, 1, NAME)
  assert(room:configure { limit = 2 * VISITORS })
  measure("gone", "All have gone: passing over each", visitors, function()
    assert(assert(room:enter "newcomer").place == 1, "some were not passed over")
  end)
end

local function figure(id, key)
  return function(round)
    return round[id][key]
  end
end

local function slowest(round)
  local slow = 0
  for _, figures in pairs(round) do
    slow = math.max(slow, figures.slow)
  end
  return slow
end

return {
  name = "waiting-room",
  title = "A waiting room with 1,000,000 in line",
  prepare = prepare,
  sized = true,
  max_rounds = 1,
  columns = {
    { "cpu_us", "Redis µs a visitor" },
    { "batch", "Visitors a script" },
    { "script_ms", "Mean script, ms" },
    { "slow", "Over 2 ms, %" },
    { "cores", "Cores of Redis" },
    { "bytes", "Redis bytes a visitor" },
  },
  targets = {
    { "Redis µs a batched `enter`", figure("batched", "cpu_us"), at_most = 10 },
    { "Redis bytes a visitor", figure("join", "bytes"), at_most = 300 },
    { "Cores of Redis at the advised `retry_after`", figure("advised", "cores"), below = 0.5 },
    { "Scripts over 2 ms, %", slowest, below = 1 },
  },
}
