-- A benchmark client for redlatch. The commands are described in crew.lua.
local redlatch = require "redlatch"
local socket = require "socket"

local NAME, COUNTER, TAKEOVER = "bench:lock", "bench:sold", { lease = 30, takeover = 0.3 }

local client, handle, sell_one, hold

local function now()
  return math.floor(socket.gettime() * 1e6)
end

local function sleep_until(moment)
  socket.sleep(math.max(0, moment - now()) / 1e6)
end

local function next_count()
  return assert(client:call("GET", COUNTER)) + 1
end

local kinds = {}

function kinds.lock()
  return client:lock(NAME)
end

function kinds.takeover()
  return client:lock(NAME, TAKEOVER)
end

function kinds.writer()
  return client:rwlock(NAME .. ":rw"):writer()
end

function kinds.semaphore()
  return client:semaphore(NAME .. ":semaphore")
end

function kinds.expirable()
  return client:expirable_semaphore(NAME .. ":expirable")
end

-- Each makes one sale, and returns the time at which its turn began.
local forms = {}

function forms.set()
  local taken = assert(handle:acquire())
  local began = now()
  assert(client:call("SET", COUNTER, next_count()))
  assert((taken == true and handle or taken):release()) -- a plain semaphore gives no hold
  return began
end

function forms.commit()
  local taken = assert(handle:acquire())
  local began = now()
  assert(taken:commit("SET", COUNTER, next_count()))
  return began
end

local function count_sale(sold)
  return sold + 1, now()
end

function forms.update()
  return (select(2, assert(handle:update(COUNTER, count_sale))))
end

local commands = {}

function commands.connect(port)
  client = assert(redlatch.new("redis://127.0.0.1:" .. port))
  commands.use("lock", "set")
end

function commands.use(kind, form)
  handle, sell_one = kinds[kind](), forms[form]
end

function commands.cycle(start, stop)
  sleep_until(start)
  local cycles = 0
  while now() < stop do
    assert(assert(handle:acquire()):release())
    cycles = cycles + 1
  end
  return cycles
end

function commands.sell(start, stop)
  sleep_until(start)
  local in_time, waits, asked = 0, {}, now()
  while asked < stop do
    waits[#waits + 1] = sell_one() - asked
    asked = now()
    in_time = in_time + (asked < stop and 1 or 0)
  end
  return in_time .. " " .. table.concat(waits, " ")
end

function commands.take()
  hold = assert(handle:acquire())
  return ("%.0f"):format(now())
end

function commands.give()
  local moment = now()
  assert(hold:release())
  return ("%.0f"):format(moment)
end

function commands.close()
  client:close()
end

local driver = assert(socket.connect("127.0.0.1", arg[1]))
local function next_line()
  return (driver:receive "*l")
end

for line in next_line do
  local command, first, second = line:match "(%S+) (%S+) (%S+)"
  assert(driver:send((commands[command](tonumber(first) or first, tonumber(second) or second) or 0) .. "\n"))
end
