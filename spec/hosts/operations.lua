-- Every call that needs an answer from Redis, by primitive. Runs inside nginx and under cqueues.
local redlatch = require "redlatch"

local operations = {}

-- In a scenario `call(object, method, ...)` stands for `object:method(...)`, `call(wrapped(name, fn))` for `fn()`.
local function wrapped(name, fn)
  return {
    [name] = function()
      return fn()
    end,
  }, name
end

local function lock_scenario(make, guards)
  return function(call, client, name, others)
    local lock = make(client, name, others)
    call(call(lock, "try"), "release")
    local hold = call(lock, "acquire", 10)
    call(lock, "is_locked")
    call(lock, "inspect")
    call(hold, "extend", 20)
    if guards then
      call(hold, "call", "PING")
      call(wrapped("script", hold:script("return 1")))
    end
    call(lock, "release")
    call(lock, "with", 10, function() end)
    call(lock, "force_release")
  end
end

local function plain_lock(form)
  return lock_scenario(function(client, name)
    return client:lock(name, form)
  end, true)
end

local function rwlock(side)
  return lock_scenario(function(client, name)
    local rw = client:rwlock(name)
    return rw[side](rw)
  end, true)
end

local function compound(make)
  return lock_scenario(function(client, name, others)
    return redlatch[make] { client:lock(name), others[1]:lock(name), others[2]:lock(name) }
  end)
end

local scenarios = {
  lock = plain_lock {},
  fenced_lock = plain_lock { fenced = true },
  polling_lock = plain_lock { poll = true },
  fair_lock = lock_scenario(function(client, name)
    return client:fair_lock(name)
  end, true),
  read_lock = rwlock("reader"),
  write_lock = rwlock("writer"),
  multi_lock = compound("multi_lock"),
  red_lock = compound("red_lock"),
}

function scenarios.client(call, client)
  call(client, "call", "PING")
  call(wrapped("script", client:script("return 1")))
  call(client, "check")
end

function scenarios.semaphore(call, client, name)
  local semaphore = client:semaphore(name)
  call(semaphore, "init", 3)
  call(semaphore, "try")
  call(semaphore, "acquire")
  call(semaphore, "release")
  call(semaphore, "available")
  call(semaphore, "add", 2)
  call(semaphore, "drain")
  call(semaphore, "delete")
end

function scenarios.expirable_semaphore(call, client, name)
  local semaphore = client:expirable_semaphore(name)
  call(semaphore, "init", 3)
  call(semaphore, "resize", 4)
  local hold = call(semaphore, "try")
  call(hold, "extend", 20)
  call(hold, "release")
  call(semaphore, "release", call(semaphore, "acquire", { renew = false }):ids())
  call(semaphore, "with", function() end)
  call(semaphore, "available")
  call(semaphore, "capacity")
  call(semaphore, "delete")
end

function scenarios.latch(call, client, name)
  local latch = client:latch(name)
  call(latch, "init", 1)
  call(latch, "count")
  call(latch, "count_down")
  call(latch, "await", 10)
  call(latch, "delete")
end

function scenarios.stock(call, client, name)
  local stock = client:stock(name)
  call(stock, "init", 5)
  call(stock, "add", 1)
  call(stock, "buy", { order = "bought" })
  call(stock, "reserve", { order = "reserved" })
  call(stock, "confirm", "reserved")
  call(stock, "cancel", "bought")
  call(stock, "order", "bought")
  call(stock, "counts")
  call(wrapped("orders", function()
    return stock:orders()()
  end))
  call(stock, "delete")
end

-- Calls `report(problem)` for each call that fails, or during which a second coroutine gets no turn.
local function run_scenario(primitive, name, clients, spawn, report)
  local ticks, finished = 0, false
  spawn(function()
    while not finished do
      redlatch.sleep(0.001)
      ticks = ticks + 1
    end
  end)
  local function call(object, method, ...)
    local before = ticks
    local result, err = object[method](object, ...)
    assert(result ~= nil, ("%s failed: %s"):format(method, tostring(err)))
    if ticks == before then
      report(method .. " did not yield")
    end
    return result
  end
  local ok, err = pcall(scenarios[primitive], call, clients[1], name, { clients[2], clients[3] })
  finished = true
  if not ok then
    report(err)
  end
end

--- Runs the scenarios side by side on three slow servers. Returns the list of problems.
function operations.find_blocking(urls, prefix, spawn)
  local clients, problems, running = {}, {}, 0
  for i, url in ipairs(urls) do
    clients[i] = assert(redlatch.new { url = url, io_timeout = 10 })
  end
  for primitive in pairs(scenarios) do
    running = running + 1
    spawn(function()
      run_scenario(primitive, prefix .. ":" .. primitive, clients, spawn, function(problem)
        problems[#problems + 1] = primitive .. ": " .. problem
      end)
      running = running - 1
    end)
  end
  while running > 0 do
    redlatch.sleep(0.01)
  end
  for _, client in ipairs(clients) do
    client:close()
  end
  return problems
end

return operations
