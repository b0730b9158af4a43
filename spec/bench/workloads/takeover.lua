-- The time from a holder's `kill -9` to the next grant. Both libraries have a lease of 30 s.
local crew = require "spec.bench.crew"
local socket = require "socket"
local stats = require "spec.bench.stats"
local wait = require "spec.support.wait"

local KILLS, SETTLE, REDISSON_RENEWAL = 30, 0.05, 10

-- Returns the moment before the signal, so sending it counts against the library.
local function kill(holders)
  local moment = socket.gettime() * 1e6
  holders:kill()
  return moment
end

local function seconds_since(killed, granted)
  assert(granted > killed, "the lock was taken from a live holder")
  return (granted - killed) / 1e6
end

local function figures(samples)
  return { median = stats.median(samples), worst = stats.percentile(samples, 1), samples = #samples }
end

-- The pause is uneven, so that the kills do not keep step with the waiter's looks.
local function kill_ours(port, count)
  local waiter, samples = crew.start("lua", 1, port), {}
  for i = 1, count do
    local holder = crew.start("lua", 1, port)
    holder:ask("use", "takeover")
    holder:ask "take"
    waiter:tell "take"
    wait.sleep(SETTLE * (1 + 2 * math.random()))
    samples[i] = seconds_since(kill(holder), waiter:hear()[1][1])
    waiter:ask "give"
  end
  waiter:kill()
  return figures(samples)
end

-- One sample takes up to 30 s. So one JVM has all the holders, each with its own Redisson instance and lock. They take
-- their locks across one renewal period, and so the kill finds them at every point of it.
local function kill_redisson(port, count)
  local holders, waiters = crew.start("redisson", count, port), crew.start("redisson", count, port)
  for i = 1, count do
    local next_at = wait.now() + REDISSON_RENEWAL / count
    holders[i]:ask("use", "lock", i)
    holders[i]:ask "take"
    waiters[i]:ask("use", "lock", i)
    waiters[i]:tell "take"
    wait.sleep(next_at - wait.now())
  end
  local killed, samples = kill(holders), {}
  for i, answer in ipairs(waiters:hear()) do
    samples[i] = seconds_since(killed, answer[1])
  end
  waiters:kill()
  return figures(samples)
end

return {
  name = "takeover",
  title = "`kill -9` to the next grant",
  max_rounds = 1,
  prepare = function(trial)
    trial:enter({ id = "redlatch", label = "redlatch, `lease = 30, takeover = 0.3`", ours = true }, function()
      return kill_ours(trial:port(), trial:scaled(KILLS))
    end)
    if trial.peers then
      trial:enter({ id = "redisson", label = "Redisson, its default lease of 30 s", peer = true }, function()
        return kill_redisson(trial:port(), trial:scaled(KILLS))
      end)
    end
  end,
  columns = { { "median", "Median, s" }, { "worst", "Worst, s" }, { "samples", "Holders killed" } },
  targets = {
    { "Median, s", stats.figure("median", "redlatch"), below = 0.5 },
    { "Worst, s", stats.figure("worst", "redlatch"), below = 0.5 },
  },
}
