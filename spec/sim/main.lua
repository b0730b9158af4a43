-- `make simulate`. sim.mk lists the variables, which arrive here in the environment.
local driver = require "sim_driver"
local faults = require "spec.sim.faults"
local plan = require "spec.sim.plan"
local process = require "spec.support.process"
local run = require "spec.sim.run"
local show = require "spec.sim.show"
local shrink = require "spec.sim.shrink"
local wait = require "spec.support.wait"

local LINES_BEFORE_A_CRASH = 60

local function setting(name)
  local value = os.getenv("SIM_" .. name)
  return value ~= "" and value or nil
end

local function whole_number(name, default)
  return setting(name) and assert(math.tointeger(tonumber(setting(name))), name .. " must be a whole number") or default
end

local function set_of(name, known)
  local set
  for word in (setting(name) or ""):gmatch "[^, ]+" do
    set = set or {}
    set[word] = assert(known[word], ("%s has the unknown name %s"):format(name, word))
  end
  return set
end

local function print_trace(its_plan)
  local world = run(its_plan, { trace = {}, wire = setting "TRACE" == "wire" })
  print(("%d steps, %d faults, clients with %s"):format(#its_plan.steps, world.struck, show.value(its_plan.client)))
  print(table.concat(world.lines, "\n"))
end

-- A seed draws another plan once a feature or a fault is added, so it is the plan that is kept.
local function keep(its_plan, failure)
  if setting "KEEP" then
    local text = ("-- Once broke: %s\nreturn %s\n"):format(failure.promise, show.source(its_plan))
    print("kept in " .. process.write_file(("spec/sim/failed/%s.lua"):format(setting "KEEP"), text))
  end
end

local first = whole_number("SEED", 1)
local count = whole_number("SEEDS", setting "SEED" and 1 or 100)
local goes_on, wanted, deadline = setting "KEEP_GOING", setting "PROMISE", whole_number "SECONDS"
local totals, hash, started = { passed = 0, failed = 0, calls = 0, faults = 0, virtual = 0 }, 0, wait.now()

local undecided, running, lines = 0, nil, nil
driver.on_crash(function()
  print(("seed %d breaks: the module does not crash"):format(running))
  print(table.concat(lines, "\n", math.max(#lines - LINES_BEFORE_A_CRASH, 1)))
end)

collectgarbage("incremental", 400)
io.stdout:setvbuf "line"
for seed = first, first + count - 1 do
  local its_plan = plan.draw(seed, set_of("FEATURES", plan.features), set_of("FAULTS", faults))
  running, lines = seed, {}
  local world = run(its_plan, { trace = lines, wire = setting "TRACE" == "wire" })
  local failure = world.failure and world.failure.promise:find(wanted or "", 1, true) and world.failure
  hash = driver.hash(hash + world.hash, tostring(seed))
  totals.calls, totals.faults = totals.calls + world.calls, totals.faults + world.struck
  totals.virtual = totals.virtual + world:now()
  totals[failure and "failed" or "passed"] = totals[failure and "failed" or "passed"] + 1
  undecided = undecided + (world.undecided and 1 or 0)
  if failure then
    local features = table.concat(its_plan.features, ", ")
    print(("seed %d (%s) breaks: %s: %s"):format(seed, features, failure.promise, failure.detail))
  end
  if failure and not goes_on then
    if setting "TRACE" ~= "none" then
      local shrunk = setting "SHRINK" == "no" and its_plan or shrink(its_plan, failure.promise)
      print_trace(shrunk)
      keep(shrunk, failure)
    end
    break
  elseif setting "TRACE" and setting "TRACE" ~= "none" then
    print_trace(its_plan)
  end
  if deadline and wait.now() - started > deadline then
    break
  end
end

if setting "REACH" then
  require "spec.sim.unreached"(setting "REACH")
end

if undecided > 0 then
  print(("%d had a history with too many orders to search; their other checks were made"):format(undecided))
end
local seeds, seconds = totals.passed + totals.failed, wait.now() - started
print(
  ("%.1f seeds a second, each of %.0f calls and %.1f faults; %.0f times real time"):format(
    seeds / seconds,
    totals.calls / seeds,
    totals.faults / seeds,
    totals.virtual / seconds
  )
)
print(("%d passed, %d failed, trace %016x"):format(totals.passed, totals.failed, hash))
os.exit(totals.failed == 0, true)
