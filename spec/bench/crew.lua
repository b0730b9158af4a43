-- The clients of every library, as the driver sees them. A library's clients start on first use and serve the whole
-- run, so a JVM stays warm. Each dials the driver and answers every line, `command number number`, with a line of
-- whole numbers. Times are microseconds of the wall clock, which every language can read.
--
--   connect PORT      opens a Redis client and a handle on the lock
--   retry MS          sets the pause of a lock that polls; 0 is the library's default
--   cycle START STOP  acquires and releases; answers how often
--   sell START STOP   acquires, GETs, SETs and releases; answers the sales done by STOP, then the wait of every sale
--   take              acquires; answers the time afterwards
--   give              releases; answers the time beforehand
--   trips COUNT       (C only) answers the mean time of so many GETs
--   close             closes the Redis client
local process = require "spec.support.process"
local socket = require "socket"
local wait = require "spec.support.wait"

local crew = { LOCK = "bench:lock", COUNTER = "bench:sold", CROWD = 32 }

local BUILD = assert(os.getenv "REDLATCH_BUILD", "run the benchmark through make")
local PATIENCE, HEAD_START = 60, 0.03

crew.JAVA_CLASSES = ("%s/bench/java:%s/bench/java/lib/*"):format(BUILD, BUILD)
crew.GO_CLIENT = BUILD .. "/bench/go-client"
crew.PYTHON = BUILD .. "/bench/python/bin/python"

-- `threads`: one process holds all the clients, and is told how many.
local PROGRAMS = {
  lua = { "lua5.4", "spec/bench/client.lua" },
  luajit = { "luajit", "spec/bench/client.lua", env = { LUA_CPATH = BUILD .. "/luajit/?.so;;" } },
  c = { BUILD .. "/bench/limits" },
  redisson = { "java", "-XX:+UseParallelGC", "-Xms1g", "-cp", crew.JAVA_CLASSES, "Client", threads = true },
  redsync = { crew.GO_CLIENT, "redsync" },
  rueidislock = { crew.GO_CLIENT, "rueidislock" },
  redis_py = { crew.PYTHON, "spec/bench/peers/python/client.py" },
}

local Client = {}
Client.__index = Client

function Client:tell(command, first, second)
  assert(self.socket:send(("%s %.0f %.0f\n"):format(command, first or 0, second or 0)))
end

function Client:hear()
  local line, failure = self.socket:receive "*l"
  if not line then
    local outputs = {}
    for i, child in ipairs(self.pool.children) do
      outputs[i] = child:output()
    end
    error(("no answer from %s (%s)\n%s"):format(self.pool.program, failure, table.concat(outputs)))
  end
  local numbers = {}
  for number in line:gmatch "%S+" do
    numbers[#numbers + 1] = assert(tonumber(number), line)
  end
  return numbers
end

function Client:ask(...)
  self:tell(...)
  return self:hear()[1]
end

local Crew = {}
Crew.__index = Crew

--- Gives every client the same command, and returns their answers.
function Crew:ask(...)
  for _, client in ipairs(self) do
    client:tell(...)
  end
  local answers = {}
  for i, client in ipairs(self) do
    answers[i] = client:hear()
  end
  return answers
end

--- Has all clients `cycle` or `sell` over the same span of time.
function Crew:work(command, seconds)
  local start = (socket.gettime() + HEAD_START) * 1e6
  return self:ask(command, start, start + seconds * 1e6)
end

local pools = {}

local function grow(pool, count)
  local program, port = PROGRAMS[pool.program], process.free_port()
  local door = assert(socket.bind("127.0.0.1", port, crew.CROWD))
  door:settimeout(0)
  local argv = table.move(program, 1, #program, 1, {})
  argv[#argv + 1] = port
  argv[#argv + 1] = program.threads and count or nil
  for _ = 1, program.threads and 1 or count - #pool do
    table.insert(pool.children, process.spawn(argv, { env = program.env }))
  end
  local newest = pool.children[#pool.children]
  for i = #pool + 1, count do
    local link = wait.for_(function()
      return newest:status() and error(newest:output()) or door:accept()
    end, PATIENCE, pool.program .. " to start")
    link:settimeout(PATIENCE)
    pool[i] = setmetatable({ socket = link, pool = pool }, Client)
  end
  door:close()
end

--- `count` clients of a program, connected to the Redis at `port`. The caller sends `close`.
function crew.hire(program, count, port)
  local pool = pools[program] or { program = program, children = {} }
  pools[program] = pool
  if #pool < count then
    grow(pool, PROGRAMS[program].threads and crew.CROWD or count)
  end
  local hired = setmetatable(table.move(pool, 1, count, 1, {}), Crew)
  hired:ask("connect", port)
  return hired
end

--- Ends every client. After a failure their answers may be out of step with the questions.
function crew.dismiss_all()
  for program, pool in pairs(pools) do
    for _, child in ipairs(pool.children) do
      child:stop()
    end
    pools[program] = nil
  end
end

function crew.is_running(program)
  return pools[program] ~= nil
end

return crew
