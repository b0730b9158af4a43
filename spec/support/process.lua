-- Child processes, temporary folders and ports. None of them outlives the Lua state that asked for it.
local socket = require "socket"
local wait = require "spec.support.wait"

local process = { interpreter = os.getenv "REDLATCH_LUA" or (rawget(_G, "jit") and "luajit" or "lua5.4") }

-- Pipes block in their finalizer until the child ends, so every running child is anchored here.
local running = {}

local function finalizer(fn)
  local newproxy = rawget(_G, "newproxy")
  local object = newproxy and newproxy(true) or setmetatable({}, { __gc = fn })
  getmetatable(object).__gc = fn
  return object
end

--- Quotes one word for the shell.
function process.quote(word)
  return "'" .. tostring(word):gsub("'", [['\'']]) .. "'"
end

local function command_line(words)
  local quoted = {}
  for i, word in ipairs(words) do
    quoted[i] = process.quote(word)
  end
  return table.concat(quoted, " ")
end

--- The file's content, or nil if it cannot be opened.
function process.read_file(path)
  local file = io.open(path, "rb")
  if not file then
    return nil
  end
  local content = file:read "*a"
  file:close()
  return content
end

function process.write_file(path, content)
  local file = assert(io.open(path, "wb"))
  assert(file:write(content))
  file:close()
  return path
end

local scratch

--- A new folder that other users can enter, as nginx's workers must.
function process.temp_dir()
  if not scratch then
    local pipe = assert(io.popen 'root=$(mktemp -d -t redlatch.XXXXXX) && chmod 755 "$root" && echo "$root"')
    local root = assert(pipe:read "*l", "mktemp failed")
    pipe:close()
    scratch = { root = root, count = 0 }
    scratch.remover = finalizer(function()
      process.stop_all()
      os.execute(command_line { "rm", "-rf", root })
    end)
  end
  scratch.count = scratch.count + 1
  local path = scratch.root .. "/" .. scratch.count
  assert(require("lfs").mkdir(path))
  return path
end

local FIRST_PORT, PORT_COUNT, CLUSTER_BUS_OFFSET = 12000, 10000, 10000
local port_claims = {} -- luacheck: ignore 241 (only keeps the sockets open)
local port_cursor = math.floor(socket.gettime() * 1e6) % PORT_COUNT

local function can_listen(port)
  local listener = socket.bind("127.0.0.1", port)
  return listener and listener:close()
end

--- A loopback TCP port below the ephemeral range, with its cluster bus port free too. Holding the UDP port of the
--- same number keeps other spec processes off it, even while its server is down.
function process.free_port()
  for _ = 1, PORT_COUNT do
    port_cursor = (port_cursor + 1) % PORT_COUNT
    local port, claim = FIRST_PORT + port_cursor, assert(socket.udp4())
    if claim:setsockname("127.0.0.1", port) and can_listen(port) and can_listen(port + CLUSTER_BUS_OFFSET) then
      port_claims[port] = claim
      return port
    end
    claim:close()
  end
  error "no free port"
end

local Process = {}
Process.__index = Process

-- Runs "$@" and records its pid and exit status in the folder $0.
local SUPERVISOR = [[
exec 3<&0 2>/dev/null
"$@" <&3 3<&- >>"$0/output" 2>&1 &
exec <&- 3<&-
echo $! >"$0/pid"
wait $!
echo $? >"$0/status"
]]

local function read_number(path)
  return tonumber((process.read_file(path) or ""):match "^(%d+)\n" or "")
end

--- Starts `argv` with default signal handling. Options: `env` (added variables), `cwd`, and `orphan_signal`, which
--- the child gets if this process dies first (KILL by default).
function process.spawn(argv, options)
  options = options or {}
  local dir = process.temp_dir()
  process.write_file(dir .. "/output", "")
  local environment = { "env", "--default-signal", "--chdir=" .. (options.cwd or ".") }
  for name, value in pairs(options.env or {}) do
    environment[#environment + 1] = name .. "=" .. value
  end
  local line = table.concat({
    "exec setpriv --pdeathsig KILL",
    command_line { "sh", "-c", SUPERVISOR, dir, "setpriv", "--pdeathsig", options.orphan_signal or "KILL" },
    command_line(environment),
    command_line(argv),
  }, " ")
  local self = setmetatable({ name = argv[1], dir = dir, consumed = 0, input = assert(io.popen(line, "w")) }, Process)
  self.pid = wait.for_(function()
    return read_number(dir .. "/pid")
  end, 20, self.name .. " to start")
  -- Made after the pipe, so finalized before it.
  running[self] = finalizer(function()
    self:stop()
  end)
  return self
end

--- Runs Lua source in a new interpreter, with unbuffered output. `options.args` become its `...`, and
--- `options.interpreter` replaces the one under test.
function process.lua(source, options)
  options = options or {}
  local script = process.write_file(process.temp_dir() .. "/child.lua", 'io.stdout:setvbuf "line"; ' .. source)
  local argv = { options.interpreter or process.interpreter, script }
  for _, argument in ipairs(options.args or {}) do
    argv[#argv + 1] = argument
  end
  return process.spawn(argv, options)
end

--- Runs `argv` to its end (`options.timeout`, 60 s by default) and returns the exit status and the output.
function process.run(argv, options)
  return process.spawn(argv, options):wait(options and options.timeout or 60)
end

--- Stops every child that is still running.
function process.stop_all()
  for child in pairs(running) do
    child:stop()
  end
end

-- It runs in a finalizer, where LuaJIT can enter and leave a compiled `pairs` loop for ever.
if rawget(_G, "jit") then
  jit.off(process.stop_all)
end

--- All that the child has written so far, to stdout and stderr.
function Process:output()
  return process.read_file(self.dir .. "/output")
end

--- The exit status (128 plus the number of a fatal signal), or nil while the child runs.
function Process:status()
  if running[self] then
    self.exit_status = read_number(self.dir .. "/status")
    if self.exit_status then
      running[self] = nil
      pcall(self.input.close, self.input) -- a closing Lua state may have finalized the pipe already
    end
  end
  return self.exit_status
end

function Process:signal(name)
  if running[self] and not self:status() then
    os.execute(command_line { "kill", "-s", name, self.pid } .. " 2>/dev/null")
  end
end

--- Sends a line to the child's stdin.
function Process:write_line(line)
  assert(self.input:write(line, "\n"))
  assert(self.input:flush())
end

--- The next line of output if there is one already, else nil.
function Process:poll_line()
  local file = assert(io.open(self.dir .. "/output", "rb"))
  file:seek("set", self.consumed)
  local line = file:read "*l"
  local complete = line and file:seek() > self.consumed + #line
  file:close()
  if complete then
    self.consumed = self.consumed + #line + 1
    return line
  end
end

--- The next line of output. Raises, quoting the output, if the child ends or `timeout` (20 s) passes first.
function Process:read_line(timeout)
  local line
  wait.poll(function()
    local ended = self:status()
    line = self:poll_line()
    return line or ended
  end, timeout or 20)
  return line
    or error(("no line from %s (exit status %s); it wrote:\n%s"):format(self.name, self:status(), self:output()), 2)
end

local function ends_within(self, timeout)
  return wait.poll(function()
    return self:status()
  end, timeout)
end

--- Returns the exit status and the whole output. Stops the child and raises if `timeout` (30 s) passes first.
function Process:wait(timeout)
  if not ends_within(self, timeout or 30) then
    self:stop()
    error(("%s did not end in time; it wrote:\n%s"):format(self.name, self:output()), 2)
  end
  return self.exit_status, self:output()
end

--- Ends the child, even a paused one: TERM first, KILL if that is not enough.
function Process:stop()
  if running[self] then
    self:signal "TERM"
    self:signal "CONT"
    if not ends_within(self, 3) then
      self:signal "KILL"
      ends_within(self, 10)
    end
  end
end

return process
