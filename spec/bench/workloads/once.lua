-- luacheck: read globals ngx client redlatch
local library = require "redlatch"
local nginx = require "spec.support.nginx"
local probe = require "spec.bench.probe"
local stats = require "spec.bench.stats"
local wait = require "spec.support.wait"
local web_site = require "spec.bench.web"

local WAITERS = 1000

-- The fill lasts until every request has come and had time to ask. Each prints how long after it it had the value.
local function serve()
  local shared, arguments = ngx.shared.fills, ngx.req.get_uri_args()
  local name = arguments.name
  local function fill()
    shared:incr(name .. ":runs", 1, 0)
    while shared:get(name) < tonumber(arguments.waiters) do
      ngx.sleep(0.01)
    end
    ngx.sleep(0.2)
    shared:set(name .. ":filled", redlatch.now())
    return "page"
  end
  local function through_lock()
    return select(
      2,
      client:lock(name .. ":fill"):with(10, function(hold)
        local kept = assert(client:call("GET", name))
        return kept ~= ngx.null and kept or assert(hold:call("SET", name, fill())) and "page"
      end)
    )
  end
  shared:incr(name, 1, 0)
  local value = arguments.way == "once" and client:once(name):run(10, fill)
    or arguments.way == "lock" and through_lock()
  local delay = redlatch.now() - (shared:get(name .. ":filled") or 0)
  ngx.print(tostring(value), " ", delay, " ", shared:get(name .. ":runs"))
end

local function prepare(trial)
  local waiters, serial = math.max(trial:scaled(WAITERS), 20), 0
  local web = trial:own(nginx.start {
    workers = 2,
    redis_url = "redis://127.0.0.1:" .. trial:port(),
    http = "lua_shared_dict fills 1m;",
    routes = { ["/page"] = serve },
  })
  local function measure(way)
    serial = serial + 1
    local requests, shortest, longest = {}, math.huge, 0
    for i = 1, waiters do
      requests[i] = web:send(("/page?way=%s&name=page%d&waiters=%d"):format(way, serial, waiters))
    end
    -- Reading the answers as they come would take a core from the workers.
    wait.sleep(0.8)
    for _, request in ipairs(requests) do
      local body = request:receive(30)
      local delay = body:match "^page (%S+) 1$"
      assert(delay, "a waiter failed, or the page was filled twice: " .. body)
      longest = math.max(longest, tonumber(delay))
      shortest = math.min(shortest, tonumber(delay))
    end
    return { first = shortest * 1000, last = longest * 1000 }
  end
  trial:enter({ id = "once", label = "`once:run`", ours = true }, function()
    return measure "once"
  end)
  trial:enter({ id = "lock", label = "A lock, then reading again", ours = true }, function()
    return measure "lock"
  end)
end

local once = {}

once.fill = {
  name = "once",
  title = "1,000 nginx requests wait for one fill, Redis 4 ms away",
  prepare = prepare,
  delay = 0.004,
  max_rounds = 3,
  sized = true,
  columns = {
    { "last", "Last answer after the fill, ms", spread = true },
    { "first", "First answer, ms" },
  },
  targets = { { "Last answer after the fill, ms", stats.figure("last", "once"), at_most = 50 } },
}

-- One request starts all the callers, so that they are ready together.
local function read_together(callers, size)
  local kept, threads, answered, started = client:once "kept", {}, 0, redlatch.now()
  for i = 1, callers do
    threads[i] = ngx.thread.spawn(function()
      local value = kept:run(10, error)
      answered = answered + (value and #value == size and 1 or 0)
    end)
  end
  for _, thread in ipairs(threads) do
    assert(ngx.thread.wait(thread))
  end
  return answered, redlatch.now() - started
end

once.kept = {
  name = "kept-value",
  title = "1,000 callers of a kept value of 1 MiB, in nginx",
  max_rounds = 3,
  sized = true,
  prepare = function(trial)
    local callers, size, filler = trial:scaled(WAITERS), 1024 * 1024, assert(library.new(trial.server.url))
    assert(filler:once("kept", { keep = 3600 }):run(function()
      return ("x"):rep(size)
    end))
    filler:close()
    trial:in_each_build({ id = "once", label = "`once:run`", ours = true }, function(contender)
      local site = trial:own(nginx.start { redis_url = trial.server.url, env = web_site.environment(contender) })
      trial:enter(contender, function()
        local costs, outcome = probe.costs(trial.server, function()
          return { site:eval(read_together, callers, size) }
        end)
        assert(outcome[1] == callers or contender.twin_of, ("only %d callers had the value"):format(outcome[1]))
        return { last = outcome[2] * 1000, answered = outcome[1], scripts = costs.scripts }
      end)
    end)
  end,
  columns = { { "last", "Last answer, ms" }, { "answered", "Answered" }, { "scripts", "Reads from Redis" } },
  targets = { { "Reads from Redis", stats.figure("scripts", "once"), at_most = 10 } },
}

return once
