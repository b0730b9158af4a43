local command = require "spec.command.fixture"
local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local process = require "spec.support.process"
local relays = require "spec.support.relay"
local wait = require "spec.support.wait"

-- Prints its own pid and that of a process below it. Both end by themselves after a minute.
local FAMILY = "sleep 60 & echo $$ $!; wait"
local DEAF = "trap '' TERM; " .. FAMILY

local function alive(pid)
  local state = (process.read_file("/proc/" .. pid .. "/stat") or ""):match "%) (%u)"
  return state ~= nil and state ~= "Z"
end

describe("redlatch run", function()
  local rig = fixture()
  local url

  before_each(function()
    url = rig.server.url
  end)

  -- Returns the running command, and a function that tells whether its script's processes have ended.
  local function start_family(script, lease, address)
    local run = command.start(address or url, { "run", "job", "--lease", lease, "--", "sh", "-c", script })
    local shell, sleeper = run:read_line():match "^(%d+) (%d+)$"
    assert(shell, run:output())
    return run, function()
      return not alive(shell) and not alive(sleeper)
    end
  end

  it("passes on the arguments as they are, the input, the output and the status", function()
    local script = 'read line; printf "%s|" "$line" "$@"; exit 7'
    local run = command.start(url, { "run", "job", "--", "sh", "-c", script, "sh", "a b", "$HOME;*", "", "--json" })
    run:write_line "typed"
    assert.same({ 7, "typed|a b|$HOME;*||--json|" }, { run:wait() })
    assert.equal(128 + 9, (command.run(url, { "run", "job", "--", "sh", "-c", "kill -9 $$" })))
    assert.same({}, rig.server:keys())
  end)

  it("gives the command no descriptor, and no blocked or ignored signal, of its own", function()
    for _, words in ipairs { { "ls", "/proc/self/fd" }, { "grep", "Sig[BI]", "/proc/self/status" } } do
      local output = command.output(url, { "run", "job", "--", (table.unpack or unpack)(words) })
      local HIGH_SIGNALS = "\t" .. ("%x"):rep(9) -- the C library uses some itself
      assert.equal((select(2, process.run(words)):gsub(HIGH_SIGNALS, "")), (output:gsub(HIGH_SIGNALS, "")))
    end
  end)

  it("runs one copy: another has status 75, or waits if told to", function()
    local first = command.start(url, { "run", "job", "--", "sh", "-c", "echo started; read line # secret" })
    first:read_line()
    assert.same({ 75, "" }, { command.run(url, { "run", "job", "--", "echo", "ran" }) })
    assert.same({ 75, "" }, { command.run(url, { "run", "job", "--wait", "100ms", "--", "echo", "ran" }) })
    local holder = command.json(url, { "show", "job" }).holders[1]
    assert.same({ "redlatch run sh", first.pid }, { holder.label, holder.pid })
    local second = rig.parked(command.start, url, { "run", "job", "--wait", "1m", "--", "echo", "ran" })
    first:write_line ""
    assert.same({ 0, "ran\n" }, { second:wait() })
  end)

  it("runs once in each period of --every, on several hosts at once", function()
    local words, runs, statuses = { "run", "job", "--every", "365d", "--offset", "6h", "--", "echo", "ran" }, {}, {}
    for i = 1, 4 do
      runs[i] = command.start(url, words)
    end
    for i, run in ipairs(runs) do
      statuses[i] = run:wait()
    end
    table.sort(statuses)
    assert.same({ 0, 75, 75, 75 }, statuses)
    assert.same({ 75, "" }, { command.run(url, words) })
    for _ = 1, 2 do
      assert.equal(
        "ran\n",
        command.output(url, { "run", "tick", "--every", "0.3", "--wait", "20", "--", "echo", "ran" })
      )
    end
  end)

  it("runs as many copies as --permits says", function()
    local words = { "run", "job", "--permits", "2", "--", "sh", "-c", "echo started; read line" }
    local first, second = command.start(url, words), command.start(url, words)
    assert.same({ "started", "started" }, { first:read_line(), second:read_line() })
    assert.equal(75, (command.run(url, words)))
    first:write_line ""
    first:wait()
    assert.equal("started", command.start(url, words):read_line())
  end)

  it("has status 127 or 126 for a command that cannot start, and frees the lock", function()
    local status, output = command.run(url, { "run", "job", "--", "no-such-program" })
    assert.equal(127, status)
    expect.contains("cannot run no-such-program", output)
    assert.equal(126, (command.run(url, { "run", "job", "--", process.temp_dir() })))
    assert.same({}, rig.server:keys())
  end)

  it("runs nothing while Redis is out of reach: it has status 69, or waits if told to", function()
    local relay = relays.start(rig.server.port)
    relay:refuse()
    local patient = command.start(relay.url, { "run", "job", "--wait", "60", "--", "echo", "it ran" })
    wait.sleep(0.5)
    local status, output = command.run(relay.url, { "run", "job", "--", "echo", "it ran" })
    assert.equal(69, status)
    assert.is_nil(output:find "it ran")
    relay:heal()
    assert.same({ 0, "it ran\n" }, { patient:wait() })
  end)

  for _, signal in ipairs { "TERM", "INT", "HUP", "USR1" } do
    it("forwards " .. signal .. ", and holds until the command has ended", function()
      local script = "trap 'echo caught; read line; exit 3' %s; echo ready; for i in $(seq 600); do sleep 0.1; done"
      local run = command.start(url, { "run", "job", "--", "sh", "-c", "exec 2>/dev/null; " .. script:format(signal) })
      assert.equal("ready", run:read_line())
      run:signal(signal)
      assert.equal("caught", run:read_line())
      assert.equal(1, rig.server:call("EXISTS", "job"))
      run:write_line ""
      assert.equal(3, (run:wait()))
      assert.same({}, rig.server:keys())
    end)
  end

  it("leaves quietly when it is interrupted while waiting", function()
    local hold = assert(rig.client():lock("job"):try())
    local run = rig.parked(command.start, url, { "run", "job", "--wait", "inf", "--", "echo", "ran" })
    run:signal "INT"
    assert.same({ 130, "" }, { run:wait() })
    assert(hold:release())
  end)

  for title, script in pairs { ["a command"] = FAMILY, ["a command that ignores TERM"] = DEAF } do
    it("ends " .. title .. " and its children when the hold is lost", function()
      local run, ended = start_family(script, 3)
      assert(rig.client():lock("job"):force_release())
      local status, output = run:wait()
      assert.equal(70, status)
      expect.contains("the command ended with status " .. (script == DEAF and 137 or 143), output)
      wait.for_(ended)
    end)
  end

  it("has ended the command before anyone else is granted, when it is cut off", function()
    local relay = relays.start(rig.server.port)
    local run, ended = start_family(FAMILY, 3, relay.url)
    relay:partition()
    assert(rig.client():lock("job"):acquire(20))
    assert.is_true(ended())
    relay:heal()
    assert.equal(70, (run:wait()))
  end)

  it("does not let the command outlive the lease when it is stopped itself", function()
    local run, ended = start_family(DEAF, 1.5)
    run:signal "STOP"
    wait.for_(ended)
    run:signal "CONT"
    assert.equal(70, (run:wait()))
  end)

  it("lets a command run under a lease that is shorter than its own pauses, or says that it could not", function()
    local status, output = command.run(url, { "run", "job", "--lease", "50ms", "sleep", "0.3" })
    assert(status == 0 or status == 70 and output:find "the command ended with status", status)
  end)

  it("takes the command and its children along when it is killed", function()
    local run, ended = start_family(DEAF, 300)
    run:signal "KILL"
    wait.for_(ended)
  end)

  it("gives the command every word from its first on, with no --", function()
    local show = { "printf", "%s|", "-h", "--prefix", "logs/", "--", "--wait=5", "--version" }
    for _, ours in ipairs {
      { "run", "job" },
      { "--json", "--prefix", "run", "run", "--wait", "1", "job", "--lease=5", "--json" },
    } do
      for _, word in ipairs(show) do
        ours[#ours + 1] = word
      end
      assert.equal("-h|--prefix|logs/|--|--wait=5|--version|", command.output(url, ours))
    end
    assert(rig.client():lock("job"):try())
    assert.equal(75, (command.run(url, { "run", "job", "echo", "--prefix", "logs/" })))
  end)

  -- It prints "ready", and after a TERM "caught". It ends when it is sent a line.
  local WORKER = "exec 2>/dev/null; trap 'echo caught; read line; exit' TERM; echo ready; "
    .. "for i in $(seq 600); do sleep 0.1; done"

  for title, words in pairs {
    ["a shell that dies of it"] = { "sh", "-c", 'exec 2>/dev/null; sh -c "$0"; echo done', WORKER },
    ["setsid"] = { "setsid", "sh", "-c", 'exec 2>/dev/null; sh -c "$0"; echo done', WORKER },
    ["a program that makes a group of its own"] = { "timeout", "60", "sh", "-c", WORKER },
  } do
    it("holds after a TERM until the worker has ended, under " .. title, function()
      local run = command.start(url, { "run", "job", "--", (table.unpack or unpack)(words) })
      assert.equal("ready", run:read_line())
      assert.equal(75, (command.run(url, { "run", "job", "--", "true" })))
      run:signal "TERM"
      assert.equal("caught", run:read_line())
      assert.equal(75, (command.run(url, { "run", "job", "--wait", "0.2", "--", "true" })))
      run:write_line "\n"
      assert.equal(143, (run:wait()))
      assert.same({}, rig.server:keys())
    end)
  end

  it("holds until the group has gone when someone else kills the command, but not when it ends by itself", function()
    local run = command.start(url, { "run", "job", "--", "sh", "-c", FAMILY })
    local shell, sleeper = run:read_line():match "^(%d+) (%d+)$"
    process.run { "kill", "-s", "KILL", shell }
    assert.equal(75, (command.run(url, { "run", "job", "--wait", "0.2", "--", "true" })))
    process.run { "kill", sleeper }
    assert.equal(137, (run:wait()))

    sleeper = command.output(url, { "run", "job", "--", "sh", "-c", "sleep 60 & echo $!" }):match "%d+"
    assert.is_true(alive(sleeper))
    process.run { "kill", sleeper }
  end)

  it("passes a TERM on to a command that is stopped", function()
    local run = command.start(url, { "run", "job", "--", "sh", "-c", "echo $$; kill -STOP $$" })
    local shell = run:read_line()
    wait.for_(function()
      return process.read_file("/proc/" .. shell .. "/stat"):find "%) T"
    end)
    run:signal "TERM"
    assert.equal(143, (run:wait()))
  end)

  it("says so when it may not signal the command, and waits for it", function()
    if select(2, process.run { "id", "-u" }) ~= "0\n" then
      return pending "only root can run a command as another user"
    end
    local line =
      command.line { "run", "job", "--lease", "1", "setpriv", "--reuid=65534", "sh", "-c", "echo ready; read a" }
    local run = process.spawn(
      { "setpriv", "--bounding-set=-kill", (table.unpack or unpack)(line) },
      { env = { REDIS_URL = url } }
    )
    assert.equal("ready", run:read_line())
    run:signal "TERM"
    assert.matches("cannot signal setpriv.*under the lock", run:read_line())
    assert(rig.client():lock("job"):force_release())
    assert.matches("WITHOUT the lock", run:read_line())
    run:write_line ""
    assert.equal(70, (run:wait()))
  end)

  describe("on a terminal", function()
    local function shell_line(script, ...)
      local line = {}
      for i, word in ipairs(command.line { "run", "job", "--wait", "60", "--", "sh", "-c", script }) do
        line[i] = process.quote(word)
      end
      return table.concat({ table.concat(line, " "), ... }, "; ")
    end

    local function open(session)
      return process.spawn(
        { "script", "-qec", session, "/dev/null" },
        { env = { REDIS_URL = url, SHELL = "/bin/bash" } }
      )
    end

    local function await(terminal, pattern)
      wait.for_(function()
        return terminal:output():find(pattern)
      end, 20, pattern)
    end

    it("lets the command read it, and takes it back", function()
      local terminal = open(shell_line("read a; echo inside $a", "read b; echo outside $b"))
      terminal:write_line "one\ntwo"
      assert.matches("inside one%s+outside two", (select(2, terminal:wait())))
    end)

    for title, start in pairs { ["that has not used it"] = "", ["that has read from it"] = "read a; " } do
      it("stops the calling script at a Ctrl-C, with a command " .. title, function()
        local terminal = open(shell_line(start .. "echo ready; exec sleep 60", "echo next step"))
        terminal:write_line ""
        await(terminal, "ready")
        terminal:write_line "\3"
        local status, output = terminal:wait()
        assert.same({ 130 }, { status, output:match "next step" })
        assert.same({}, rig.server:keys())
      end)

      -- It starts no program once it is ready, since a shell that is caught in a vfork does not stop.
      local until_told = start .. "trap 'kill $!; echo continued; exit' CONT; sleep 60 & echo ready; wait"

      it("goes on after a Ctrl-Z where no shell could continue it, with a command " .. title, function()
        -- Only the inner shell would stop, so run would hear nothing.
        local inner = "trap : TSTP; sh -c 'echo ready; until [ -e $0 ]; do sleep 0.05; done' %s; echo went on"
        local flag = process.temp_dir() .. "/flag"
        local terminal = open("exec " .. shell_line(start .. inner:format(flag)))
        terminal:write_line ""
        await(terminal, "ready")
        terminal:write_line "\26"
        await(terminal, "%^Z")
        wait.sleep(0.1)
        process.write_file(flag, "")
        assert.matches("went on", (select(2, terminal:wait())))
      end)

      it("is a job of a shell at a Ctrl-Z, with a command " .. title, function()
        local terminal = open("set -m; " .. shell_line(until_told, "echo status $?", "fg >/dev/null"))
        terminal:write_line ""
        await(terminal, "ready")
        terminal:write_line "\26"
        assert.matches("status 148.*continued", (select(2, terminal:wait())))
      end)
    end

    it("continues a command that stops itself where no shell could", function()
      local terminal = open("exec " .. shell_line "exec env --default-signal sh -c 'kill -TSTP $$; echo went on'")
      assert.matches("went on", (select(2, terminal:wait())))
    end)

    it("stops the calling script at a Ctrl-C while it waits for the lock", function()
      assert(rig.client():lock("job"):try())
      local terminal = rig.parked(open, shell_line("true", "echo next step"))
      terminal:write_line "\3"
      local status, output = terminal:wait()
      assert.same({ 130 }, { status, output:match "next step" })
    end)
  end)
end)
