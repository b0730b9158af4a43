-- Every workload by name: those of holds.lua, and here those of the objects that count. Each returns true if all
-- of it worked.
local redlatch = require "redlatch"

local workloads = setmetatable({}, { __index = require("spec.chaos.holds").workloads })

local PERMITS, FOR_GOOD = 3, 1e12
local STOCK, PER_BUYER, BUYERS, ORDERS = 60, 4, 30, 120

-- Doubt and killed holders lose permits, and a stock sells out, so all actors move on to new ones as time passes.
local function current(kind)
  return ("%s:%d"):format(kind, math.floor(redlatch.now() / 2))
end

function workloads.semaphore(actor)
  local name, count = current "semaphore", actor.random:up_to(2)
  local semaphore = actor.client:semaphore(name)
  if not (actor:set_up(name, semaphore, PERMITS) and actor:did("take", semaphore:acquire(count, { wait = 0.02 }))) then
    return false
  end
  local id = actor:unique()
  actor:record("hold", id, name, count, PERMITS)
  actor:record("valid", id, FOR_GOOD)
  redlatch.sleep(0.001)
  actor:record("yield", id)
  return actor:did("return", semaphore:release(count))
end

local function open(actor, name, object, count)
  local opened = actor:did("init", object:init(count)) ~= nil
  if opened then
    actor:record("open", name, count)
  end
  return opened
end

local function change(actor, name, delta, ...)
  local result, _, code = actor:did("change", ...)
  actor:record("change", name, delta, code or "ok")
  return result
end

local function balance(actor, name, ...)
  local value = actor:did("count", ...)
  if value then
    actor:record("balance", name, value)
  end
  return value
end

-- Nobody else uses this semaphore, so the checker knows its count, and sees a change that counted twice.
function workloads.private_semaphore(actor)
  local name = "private:" .. actor:unique()
  local semaphore = actor.client:semaphore(name)
  if not open(actor, name, semaphore, 100) then
    return false
  end
  -- No sum of other changes equals one of these.
  local taken = change(actor, name, -1, semaphore:try(1))
  local returned = change(actor, name, 3, semaphore:release(3))
  local added = change(actor, name, 9, semaphore:add(9))
  local counted = balance(actor, name, semaphore:available())
  return actor:did("delete", semaphore:delete()) ~= nil and taken and returned and added and counted
end

function workloads.latch(actor)
  local name = "latch:" .. actor:unique()
  local latch = actor.client:latch(name)
  if not open(actor, name, latch, 3) then
    return false
  end
  for _ = 1, 3 do
    local left = change(actor, name, -1, latch:count_down())
    if left then
      actor:record("balance", name, left)
    end
  end
  local opened = actor:did("await", latch:await(0.01))
  if opened then
    actor:record("balance", name, 0)
  end
  return opened
end

local function note_order(actor, name, id, ...)
  local order, message, code = actor:did("order", ...)
  local state = order and order.state or (code == "expired" or code == "cancelled") and code
  if state then
    actor:record("order", name, id, state)
  end
  return order or message == code
end

-- All actors draw from the same few ids, so orders are repeated, confirmed and cancelled from other processes.
function workloads.stock(actor)
  local name, random = current "stock", actor.random
  local stock = actor.client:stock(name, { per_buyer = PER_BUYER, reservation = 0.2 })
  if not actor.ready[name] and actor:set_up(name, stock, STOCK) then
    actor:record("stock", name, STOCK, PER_BUYER)
  end
  if not actor.ready[name] then
    return false
  end
  local id = random:up_to(ORDERS)
  local request = { order = id, buyer = "buyer" .. id % BUYERS, count = 1 + id % 2 }
  local answered = note_order(actor, name, id, stock[random:pick { "buy", "reserve", "reserve" }](stock, request))
  id = random:up_to(ORDERS)
  if random:chance(0.2) then
    actor:record("cancelling", name, id)
    note_order(actor, name, id, stock:cancel(id))
  else
    note_order(actor, name, id, stock:confirm(id))
  end
  local counts = actor:did("count", stock:counts())
  if counts then
    actor:record("counts", name, counts.available, counts.reserved, counts.sold)
  end
  return answered and counts
end

return workloads
