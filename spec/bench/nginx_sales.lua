-- Runs inside nginx: each way to make one sale. `plan` comes from web.lua.
local plan = require "plan"
local redis = require "nginx.redis"
local semaphore = require "ngx.semaphore"

local RETRY, LEASE_MS, POOL_SIZE, PATIENCE = 0.001, 30000, 1000, 60

local client = assert(require("redlatch").new { url = "redis://127.0.0.1:" .. plan.port, replicas = plan.replicas })
local lock, permits = client:lock(plan.lock), client:semaphore(plan.permits)
local stock = client:stock(plan.stock, plan.stock_options)
local limiter = client:rate_limiter(plan.limiter, plan.figures)
local local_queue = assert(semaphore.new(1))

local id_prefix, serial = ("%07d"):format(ngx.worker.pid()), 0

-- 16 bytes, never repeated.
local function new_id()
  serial = serial + 1
  return ("%s%09d"):format(id_prefix, serial)
end

local function connect()
  local connection = redis:new()
  assert(connection:connect("127.0.0.1", plan.port))
  return connection
end

local function keep_alive(connection)
  assert(connection:set_keepalive(PATIENCE * 1000, POOL_SIZE))
end

local function run_script(...)
  local connection = connect()
  local reply = assert(connection:evalsha(...))
  assert(not plan.waits or connection:wait(1, 5000) == 1)
  keep_alive(connection)
  return reply
end

local ways = {}

function ways.nothing() end

local function count_sale()
  assert(client:call("SET", plan.counter, assert(client:call("GET", plan.counter)) + 1))
end

function ways.lock()
  assert(lock:with(count_sale))
end

local function commit_sale(hold)
  assert(hold:commit("SET", plan.counter, assert(client:call("GET", plan.counter)) + 1))
end

function ways.commit()
  assert(lock:with(commit_sale))
end

local function add_one(sold)
  return sold + 1
end

function ways.update()
  assert(lock:update(plan.counter, add_one))
end

function ways.retry_loop()
  local connection, token = connect(), new_id()
  while assert(connection:set(plan.lock, token, "NX", "PX", LEASE_MS)) == ngx.null do
    ngx.sleep(RETRY)
  end
  assert(connection:set(plan.counter, assert(connection:get(plan.counter)) + 1))
  assert(assert(connection:evalsha(plan.unlock_sha, 1, plan.lock, token)) == 1)
  keep_alive(connection)
end

function ways.worker_queue()
  assert(local_queue:wait(PATIENCE))
  ways.retry_loop()
  local_queue:post(1)
end

function ways.semaphore()
  assert(permits:try())
end

function ways.permit_script()
  assert(run_script(plan.permit_sha, 2, plan.permits, "bench:request:" .. new_id()) == 1)
end

function ways.limiter()
  assert(limiter:try())
end

function ways.limited()
  assert(select(3, limiter:try()) == "busy")
end

function ways.buy()
  local id = new_id()
  assert(stock:buy { order = id, buyer = id })
end

function ways.sold_out()
  local id = new_id()
  assert(select(3, stock:buy { order = id, buyer = id }) == "sold_out")
end

function ways.reserve()
  local id = new_id()
  assert(stock:reserve { order = id, buyer = id })
  assert(stock:confirm(id))
end

function ways.order_script()
  local id = new_id()
  assert(run_script(plan.order_sha, 3, plan.counter, "bench:orders", "bench:buyers", id, id) == "sold")
end

-- The counts are published by a timer, so that a request pays nothing for them.
local sell, started, finished, beat = ways[plan.way], 0, 0, 0
assert(ngx.timer.every(0.02, function()
  beat = beat + 1
  ngx.shared.tally:set(ngx.worker.id(), ("%d %d %d"):format(beat, started, finished))
end))

return function()
  started = started + 1
  sell()
  finished = finished + 1
  ngx.say "sold"
end
