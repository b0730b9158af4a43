-- The /metrics route. A scrape reaches one worker, so each worker copies its figures to shared memory every second.
local cjson = require("cjson").new()
local prometheus = require "redlatch.prometheus"

cjson.encode_invalid_numbers(true) -- the last bucket's bound is math.huge

local worker_stats = ngx.shared.worker_stats

local metrics = {}

function metrics.start(client)
  local function publish()
    if not ngx.worker.exiting() then -- after a reload, the worker's number belongs to its successor
      worker_stats:set(ngx.worker.id(), cjson.encode(client:stats()))
    end
  end
  assert(ngx.timer.at(0, publish))
  assert(ngx.timer.every(1, publish))
end

function metrics.serve()
  local stats_by_worker = {}
  for worker = 0, ngx.worker.count() - 1 do
    local stats = worker_stats:get(worker)
    stats_by_worker[worker] = stats and cjson.decode(stats)
  end
  ngx.header["Content-Type"] = "text/plain; version=0.0.4"
  ngx.print(prometheus.render(stats_by_worker))
end

return metrics
