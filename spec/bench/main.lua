-- The benchmark's driver; bench.mk runs it.
--
--   run FOLDER      measures the workloads, keeps each result in FOLDER, and reports
--   publish FOLDER  puts the results kept in FOLDER into docs/performance.md
local builds = require "spec.bench.builds"
local chart = require "spec.bench.chart"
local cjson = require "cjson"
local crew = require "spec.bench.crew"
local describe_environment = require "spec.bench.environment"
local process = require "spec.support.process"
local report = require "spec.bench.report"
local run_trial = require "spec.bench.trial"
local wait = require "spec.support.wait"
local workloads = require "spec.bench.workloads"

local PAGE, BEGIN, END = "docs/performance.md", "<!-- make bench-docs: begin -->", "<!-- make bench-docs: end -->"

local action, folder = ...

local function quit(message, ...)
  io.stderr:write(message:format(...), "\n")
  os.exit(2, true)
end

local function positive(name)
  local value = tonumber(os.getenv(name) or "")
  return value and value > 0 and value or quit("%s must be a number above 0", name)
end

local function result_path(workload)
  return ("%s/%s.json"):format(folder, workload.name)
end

local function chosen_workloads(settings)
  local names, wanted, chosen = {}, {}, {}
  for name in (os.getenv "ONLY" or ""):gmatch "[^, ]+" do
    wanted[name] = true
  end
  local usual, all = next(wanted) == nil, wanted.all
  wanted.all = nil
  for i, workload in ipairs(workloads) do
    local is_wanted = all or wanted[workload.name] or usual and not workload.on_request
    chosen[#chosen + 1] = is_wanted and (settings.peers or not workload.needs_peers) and workload or nil
    names[i], wanted[workload.name] = workload.name, nil
  end
  if next(wanted) then
    quit("ONLY names %s, but the workloads are: %s", next(wanted), table.concat(names, ", "))
  end
  return chosen
end

-- Tells one build of the library from another, so that a page never mixes their figures.
local function fingerprint()
  local _, sum = process.run { "sh", "-c", 'cat "$REDLATCH_BUILD"/lua5.4/redlatch/core.so lua/redlatch/*.lua | cksum' }
  return sum
end

local actions = {}

function actions.run()
  local settings = {
    rounds = math.ceil(positive "ROUNDS"),
    duration = positive "DURATION",
    scale = positive "SCALE",
    warm_up = positive "WARM_UP",
    peers = os.getenv "PEERS" ~= "no",
  }
  local chosen, runs, started = chosen_workloads(settings), {}, wait.now()
  local environment, build = describe_environment(settings), fingerprint()
  for i, workload in ipairs(chosen) do
    local progress = "[%d of %d, %.0f s] %s (%s)\n"
    io.stderr:write(progress:format(i, #chosen, wait.now() - started, workload.name, workload.columns[1][2]))
    os.remove(result_path(workload))
    local run, failure = run_trial(workload, settings)
    if run then
      run.environment, run.build, run.has_baseline = environment, build, builds.BASELINE ~= nil
      process.write_file(result_path(workload), cjson.encode(run))
      run.workload = workload
      table.insert(runs, run)
    else
      io.stderr:write(("FAILED %s: %s\n"):format(workload.name, failure))
      crew.dismiss_all()
    end
  end
  local text = report(runs, environment, "chart.svg", true)
  process.write_file(folder .. "/report.md", text)
  process.write_file(folder .. "/chart.svg", chart(runs))
  print(("\n%s\nWrote report.md and chart.svg in %s after %.0f s"):format(text, folder, wait.now() - started))
  print(("%d passed, %d failed"):format(#runs, #chosen - #runs))
  return #runs == #chosen
end

function actions.publish()
  local runs = {}
  for i, workload in ipairs(workloads) do
    if workload.on_request then
      break
    end
    local saved = process.read_file(result_path(workload)) or quit("no result: make bench ONLY=%s", workload.name)
    runs[i] = cjson.decode(saved)
    runs[i].workload = workload
    if runs[i].has_baseline then
      quit("%s was measured with a baseline, which the page does not show", workload.name)
    elseif runs[i].build ~= runs[1].build or cjson.encode(runs[i].environment) ~= cjson.encode(runs[1].environment) then
      quit("%s and %s were measured with different builds or settings", workloads[1].name, workload.name)
    end
  end
  local page = process.read_file(PAGE)
  local _, head = page:find(BEGIN, 1, true)
  local tail = page:find(END, 1, true)
  if not (head and tail) then
    quit("%s lacks its markers", PAGE)
  end
  local text = report(runs, runs[1].environment, "performance.svg")
  process.write_file(PAGE, ("%s\n\n%s\n%s"):format(page:sub(1, head), text, page:sub(tail)))
  process.write_file("docs/performance.svg", chart(runs))
  print("Wrote " .. PAGE .. " and docs/performance.svg")
  return true
end

os.exit(actions[action](), true)
