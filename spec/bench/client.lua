-- A benchmark client for redlatch, with every option at its default. The commands are described in crew.lua.
local redlatch = require "redlatch"
local socket = require "socket"

local LOCK, COUNTER = "bench:lock", "bench:sold"

local client, lock, hold

local function now()
  return math.floor(socket.gettime() * 1e6)
end

local function sleep_until(moment)
  socket.sleep(math.max(0, moment - now()) / 1e6)
end

local commands = {}

function commands.connect(port)
  client = assert(redlatch.new("redis://127.0.0.1:" .. port))
  lock = client:lock(LOCK)
end

-- Waiters are woken by Redis and never poll.
function commands.retry() end

function commands.cycle(start, stop)
  sleep_until(start)
  local cycles = 0
  while now() < stop do
    assert(assert(lock:acquire()):release())
    cycles = cycles + 1
  end
  return cycles
end

function commands.sell(start, stop)
  sleep_until(start)
  local in_time, waits, asked = 0, {}, now()
  while asked < stop do
    hold = assert(lock:acquire())
    waits[#waits + 1] = now() - asked
    assert(client:call("SET", COUNTER, assert(client:call("GET", COUNTER)) + 1))
    assert(hold:release())
    asked = now()
    in_time = in_time + (asked < stop and 1 or 0)
  end
  return in_time .. " " .. table.concat(waits, " ")
end

function commands.take()
  hold = assert(lock:acquire())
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
  local command, first, second = line:match "(%S+) (%d+) (%d+)"
  assert(driver:send((commands[command](tonumber(first), tonumber(second)) or 0) .. "\n"))
end
