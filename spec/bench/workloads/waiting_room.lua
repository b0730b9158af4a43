-- A million visitors in one line, with ids of 32 bytes: what their calls cost Redis, and how long one can keep it busy.
-- luacheck: read globals redlatch say hear
local peer = require "spec.support.peer"
local probe = require "spec.bench.probe"

local NAME, VISITORS, ASKING = "bench:room", 1000000, 100000

-- Moves the room's clock on by an hour, so that all in line have gone.
local ALL_LEAVE = [[
  local state = redis.call("HGET", KEYS[1], "state")
  local clock = struct.pack("<d", struct.unpack("<d", state, 9) + 3600000)
  return redis.call("HSET", KEYS[1], "state", string.sub(state, 1, 8) .. clock .. string.sub(state, 17))]]

-- Has `count` of the visitors call `enter`, in the `order` "line", "scattered", or "due" as they were told to. With a
-- `rate` they come evenly, so many a second. Returns the calls a second that they are advised to make.
local function ask(url, name, visitors, count, way)
  local client, loop = assert(redlatch.new { url = url, io_timeout = 60 }), require("cqueues").new()
  local room, ids, asked, advised = client:waiting_room(name), {}, 0, 0
  if way.order == "due" then
    ids = assert(client:call("ZRANGE", client:call("KEYS", name .. ":redlatch:due:*")[1], 0, count - 1))
  end
  for at = #ids + 1, count do
    ids[at] = ("%032d"):format((at - 1) * (way.order == "line" and 1 or 7919) % visitors + 1)
  end
  say()
  hear()
  local began = redlatch.now()
  for _ = 1, way.callers or 500 do
    loop:wrap(function()
      while asked < count do
        local id, early = ids[asked + 1], way.rate and began + asked / way.rate - redlatch.now() or 0
        asked = asked + 1
        if early > 0 then
          redlatch.sleep(early)
        end
        local visit = assert(room:enter(id))
        assert(visit.place == tonumber(id), "a wrong place")
        advised = advised + 1 / visit.retry_after
      end
    end)
  end
  assert(loop:loop())
  return advised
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

  local function measure(id, label, count, rate, work)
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
      cores = rate and costs.cpu_us / count * rate / 1e6,
      script_ms = costs.script_us / costs.scripts / 1000,
      slow = 100 * slow / costs.scripts,
      bytes = bytes,
    }
    trial:enter({ id = id, label = label, ours = true }, function()
      return figures
    end)
    return outcome
  end
  local function measure_asking(id, label, count, way)
    local crowd = peer.start(ask, server.url, NAME, visitors, count, way)
    crowd:hear(600)
    return measure(id, label, count, way.rate, function()
      crowd:tell()
      return crowd:join(600)
    end)
  end

  local advised = measure_asking("join", "Joining", visitors, { order = "line" })
  measure_asking("batched", "Asking again when told to, batched", asking, { order = "due" })
  measure_asking("advised", "The same, at the advised pace", asking, { order = "due", rate = advised })
  measure_asking("scattered", "Asking out of turn, batched", asking, { order = "scattered" })
  measure_asking("alone", "Asking one call at a time", math.ceil(asking / 20), { order = "due", callers = 1 })
  assert(assert(room:counts()).waiting == visitors, "visitors are missing")
  server:call("EVAL", ALL_LEAVE, 1, NAME)
  assert(room:configure { limit = 2 * VISITORS })
  measure("gone", "All have gone: passing over each", visitors, nil, function()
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
