-- The clients of every library, as the driver sees them. A library's clients start on first use and serve the whole
-- run, so a JVM stays warm. Each dials the driver and answers every line, `command word word`, with a line of
-- whole numbers. Times are microseconds of the wall clock, which every language can read.
--
--   connect PORT      opens a Redis client and a handle on the lock
--   retry MS          (Go, Python) sets the pause of a lock that polls; 0 is the library's default
--   use KIND FORM     (Lua) picks the handle, and how `sell` writes: see client.lua
--   use KIND SUFFIX   (Java) picks the handle; a SUFFIX that is a number above 0 joins its name
--   cycle START STOP  acquires and releases; answers how often
--   sell START STOP   acquires, GETs, SETs and releases; answers the sales done by STOP, then the wait of every sale
--   rotate START STOP (C only) sells in turns, passed through a list; answers how often
--   take              acquires; answers the time afterwards
--   give              releases; answers the time beforehand
--   trips COUNT       (C only) answers the time of each of so many GETs
--   close             closes the Redis client
local builds = require "spec.bench.builds"
local process = require "spec.support.process"
local socket = require "socket"
local wait = require "spec.support.wait"

local crew = { LOCK = "bench:lock", COUNTER = "bench:sold", CROWD = 32 }

local PATIENCE, HEAD_START = 60, 0.03

-- `threads`: one process holds all the clients, and is told how many.
local PROGRAMS = {
  lua = { "lua5.4", "spec/bench/client.lua" },
  luajit = { "luajit", "spec/bench/client.lua", env = builds.LUAJIT_ENV },
  baseline = { "lua5.4", "spec/bench/client.lua", env = builds.BASELINE_ENV },
  c = { builds.LIMITS },
  redisson = { "java", "-XX:+UseParallelGC", "-Xms1g", "-cp", builds.JAVA_CLASSES, "Client", threads = true },
  redsync = { builds.GO_CLIENT, "redsync" },
  rueidislock = { builds.GO_CLIENT, "rueidislock" },
  redis_py = { builds.PYTHON, "spec/bench/peers/python/client.py" },
}

local Client = {}
Client.__index = Client

local function word(value)
  return type(value) == "string" and value or ("%.0f"):format(value or 0)
end

function Client:tell(command, first, second)
  assert(self.socket:send(("%s %s %s\n"):format(command, word(first), word(second))))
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

function Client:ask_list(...)
  self:tell(...)
  return self:hear()
end

function Client:ask(...)
  return self:ask_list(...)[1]
end

local Crew = {}
Crew.__index = Crew

function Crew:tell(...)
  for _, client in ipairs(self) do
    client:tell(...)
  end
end

function Crew:hear()
  local answers = {}
  for i, client in ipairs(self) do
    answers[i] = client:hear()
  end
  return answers
end

--- Gives every client the same command, and returns their answers.
function Crew:ask(...)
  self:tell(...)
  return self:hear()
end

--- Tells all clients to `cycle` or `sell` over the same span of time, which begins now or `after` so many seconds.
function Crew:begin(command, seconds, after)
  local start = (socket.gettime() + HEAD_START + (after or 0)) * 1e6
  self:tell(command, start, start + seconds * 1e6)
end

function Crew:work(command, seconds)
  self:begin(command, seconds)
  return self:hear()
end

function Crew:kill()
  for _, child in ipairs(self.children) do
    child:signal "KILL"
    child:wait()
  end
  for _, client in ipairs(self) do
    client.socket:close()
  end
end

local pools = {}

local function grow(pool, count)
  local program, port = PROGRAMS[pool.program], process.free_port()
  local door = assert(socket.bind("127.0.0.1", port, count))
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

--- Like `hire`, for new clients that belong to the caller, who ends them with `kill`.
function crew.start(program, count, port)
  local own = setmetatable({ program = program, children = {} }, Crew)
  grow(own, count)
  own:ask("connect", port)
  return own
end

--- Ends every hired client. After a failure their answers may be out of step with the questions.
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
