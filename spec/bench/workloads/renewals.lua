-- luacheck: read globals redlatch say hear
local format = require "spec.bench.format"
local peer = require "spec.support.peer"
local probe = require "spec.bench.probe"
local stats = require "spec.bench.stats"
local wait = require "spec.support.wait"

local HOLDS, LEASE = 10000, 3

-- Memory is the growth of the resident set, so it covers the C side, the handles and the background thread.
local function hold_many(url, count, lease)
  local function resident_bytes()
    collectgarbage()
    return 1024 * require("spec.support.process").read_file("/proc/self/status"):match "VmRSS:%s*(%d+)"
  end
  local client = assert(redlatch.new { url = url, lease = lease })
  assert(assert(client:lock("bench:first"):try()):release())
  local before, holds = resident_bytes(), {}
  for i = 1, count do
    holds[i] = assert(client:lock("bench:held:" .. i):try())
  end
  while hear() == "renewals" do
    say(client:stats().renewals)
  end
  local valid = 0
  for _, hold in ipairs(holds) do
    valid = valid + (hold:valid() and 1 or 0)
  end
  return { bytes = (resident_bytes() - before) / count, invalid = count - valid }
end

local function measure(trial, count)
  local lease = trial.scale < 1 and LEASE / 3 or LEASE
  local holder = peer.start(hold_many, trial.server.url, count, lease)
  local function renewals()
    holder:tell "renewals"
    return holder:hear()
  end
  local before = renewals()
  local costs, renewed = probe.costs(trial.server, function()
    wait.sleep(2 * lease)
    return renewals() - before
  end)
  local missing = count - #trial.server:call("KEYS", "bench:held:*")
  holder:tell "finish"
  local figures, rounds = holder:join(), renewed / count
  figures.lost = math.max(missing, figures.invalid)
  assert(figures.lost == 0, ("%d holds were lost"):format(figures.lost))
  figures.scripts, figures.script_ms = costs.scripts / rounds, costs.script_us / rounds / 1000
  return figures
end

return {
  name = "renewals",
  title = "Renewed holds",
  max_rounds = 1,
  prepare = function(trial)
    trial:enter({ id = "redlatch", label = format.number(trial:scaled(HOLDS)) .. " holds", ours = true }, function()
      return measure(trial, trial:scaled(HOLDS))
    end)
  end,
  sized = true,
  columns = {
    { "scripts", "Commands sent a round" },
    { "script_ms", "Script ms a round" },
    { "bytes", "Client bytes a hold" },
    { "lost", "Lost" },
  },
  targets = {
    { "Commands sent to renew 10,000 holds once", stats.figure("scripts", "redlatch"), at_most = 110 },
    { "Bytes of client memory a hold", stats.figure("bytes", "redlatch"), below = 1000 },
    { "Holds lost", stats.figure("lost", "redlatch"), at_most = 0 },
  },
}
