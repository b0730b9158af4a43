-- What a replica's confirmation costs one caller.
-- luacheck: read globals redlatch
local peer = require "spec.support.peer"
local replication = require "spec.support.replication"

local function work(options, seconds)
  local client = assert(redlatch.new(options))
  local lock, stock = client:lock "bench:lock", client:stock("bench:stock", { per_buyer = 1 })
  assert(stock:init(1000000000))
  local function repeat_for(step)
    local count, stop = 0, redlatch.now() + seconds
    while redlatch.now() < stop do
      count = count + 1
      assert(step(count))
    end
    return count
  end
  local cycles = repeat_for(function()
    return assert(lock:try()):release()
  end)
  local orders = repeat_for(function(serial)
    return stock:buy { order = serial, buyer = serial }
  end)
  assert(assert(stock:counts()).sold == orders, "lost updates")
  return { cycles = cycles / seconds, orders = orders / seconds }
end

return {
  name = "replica",
  title = "One process, a primary with one replica",
  max_rounds = 3,
  prepare = function(trial)
    trial:own(replication.start_replica(trial.server))
    replication.await(trial.server, 1)
    for _, contender in ipairs {
      { id = "confirmed", label = "The default: the replica confirms", ours = true },
      { id = "unconfirmed", label = "`replicas = 0`", ours = true, replicas = 0 },
    } do
      trial:enter(contender, function()
        trial.server:call "FLUSHALL"
        return peer.start(work, { url = trial.server.url, replicas = contender.replicas }, trial.duration / 2):join()
      end)
    end
  end,
  columns = { { "cycles", "Locks taken and released a second" }, { "orders", "Orders a second", spread = true } },
  targets = {},
}
