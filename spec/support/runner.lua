-- Runs spec files in parallel, one busted process each, and counts a crash, a sanitizer report, a timeout and (when
-- CI=true) a pending spec as a failure.
--
--   runner.lua run TALLY JOBS BUSTED [--busted-option ...] SPEC ...   one pass; its totals also go to the file TALLY
--   runner.lua total TALLY ...                                        the sum of several passes
local lfs = require "lfs"
local process = require "spec.support.process"
local wait = require "spec.support.wait"

local FILE_TIMEOUT = 300
local SANITIZER_OPTIONS = {
  -- One spec preloads a resolver. The leak checker can crash when it guesses the bounds of thread-local data.
  -- The simulator loads several copies of the module.
  ASAN_OPTIONS = "detect_stack_use_after_return=1:verify_asan_link_order=0:intercept_tls_get_addr=0"
    .. ":detect_odr_violation=0",
  UBSAN_OPTIONS = "print_stacktrace=1:halt_on_error=1",
  TSAN_OPTIONS = "die_after_fork=0:second_deadlock_stack=1:atexit_sleep_ms=0",
}
local VIRTUAL = " " .. (os.getenv "VIRTUAL_SPECS" or "") .. " "
local TOTALS = "%d passed, %d failed"

local function start(busted, options, file)
  local reports = process.temp_dir()
  local env = { TMPDIR = process.temp_dir() }
  for name, value in pairs(SANITIZER_OPTIONS) do
    env[name] = ("%s:log_path=%s/report"):format(value, reports)
  end
  local argv = { process.interpreter, busted, "--output=TAP", file, table.unpack(options) }
  argv[#argv + 1] = VIRTUAL:find(" " .. file .. " ", 1, true) and "--helper=spec/sim/virtual/helper.lua" or nil
  return { file = file, reports = reports, started = wait.now(), child = process.spawn(argv, { env = env }) }
end

-- The processor time of the children that have been waited for, with theirs. Zero where there is no /proc.
local function children_seconds()
  local user, system = (process.read_file "/proc/self/stat" or ""):match("%) " .. ("%S+ "):rep(13) .. "(%d+) (%d+)")
  return user and (user + system) / 100 or 0
end

local function has_ended(job)
  local before = children_seconds()
  local status = job.child:status()
  job.processor_seconds = children_seconds() - before
  return status or wait.now() - job.started > FILE_TIMEOUT
end

-- Returns the counts of passed, failed and pending specs, and the output other than the passes.
local function read_tap(output)
  local passed, failed, pending, remarks = 0, 0, 0, {}
  for line in output:gmatch "[^\n]+" do
    if line:match "^ok %d+ %- # SKIP" then
      pending, remarks[#remarks + 1] = pending + 1, line
    elseif line:match "^ok %d+" then
      passed = passed + 1
    elseif not line:match "^1%.%.%d+$" then
      failed, remarks[#remarks + 1] = failed + (line:match "^not ok %d+" and 1 or 0), line
    end
  end
  return passed, failed, pending, remarks
end

local function judge(job)
  local status, output = job.child:status(), job.child:output()
  job.child:stop()
  local passed, failed, pending, remarks = read_tap(output)
  local function fail(reason)
    failed, remarks[#remarks + 1] = failed + 1, reason
  end
  if not status then
    fail(("timed out after %d s"):format(FILE_TIMEOUT))
  elseif not ("\n" .. output):match "\n1%.%.%d+\n" or status ~= 0 and failed == 0 then
    fail(("ended abnormally, with status %d"):format(status))
  end
  for name in lfs.dir(job.reports) do
    if name:match "^report" then
      fail(process.read_file(job.reports .. "/" .. name))
    end
  end
  if os.getenv "CI" == "true" then
    failed = failed + pending
  end
  if passed + failed + pending > 0 then
    local verdict, seconds = failed > 0 and "FAIL" or "ok", wait.now() - job.started
    print(("%-4s %3d in %4.1f s, %4.1f s CPU  %s"):format(verdict, passed, seconds, job.processor_seconds, job.file))
  end
  for _, remark in ipairs(remarks) do
    print("     " .. remark)
  end
  return passed, failed
end

local commands = {}

function commands.run(tally, job_limit, busted, ...)
  local options, files, jobs = {}, {}, {}
  for _, argument in ipairs { ... } do
    table.insert(argument:match "^%-%-" and options or files, argument)
  end
  local passed, failed = 0, 0
  while #files + #jobs > 0 do
    while files[1] and #jobs < tonumber(job_limit) do
      jobs[#jobs + 1] = start(busted, options, table.remove(files, 1))
    end
    wait.sleep(0.05)
    for i = #jobs, 1, -1 do
      if has_ended(jobs[i]) then
        local its_passed, its_failed = judge(table.remove(jobs, i))
        passed, failed = passed + its_passed, failed + its_failed
      end
    end
  end
  process.write_file(tally, TOTALS:format(passed, failed))
  return passed, failed
end

-- A pass that left no tally did not build or did not finish.
function commands.total(...)
  local passed, failed = 0, 0
  for _, tally in ipairs { ... } do
    local its_passed, its_failed = (process.read_file(tally) or TOTALS:format(0, 1)):match "(%d+)%D+(%d+)"
    passed, failed = passed + its_passed, failed + its_failed
  end
  return passed, failed
end

io.stdout:setvbuf "line"
local passed, failed = commands[...](select(2, ...))
print(TOTALS:format(passed, failed))
os.exit(passed > 0 and failed == 0, true)
