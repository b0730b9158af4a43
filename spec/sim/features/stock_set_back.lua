-- A stock on a Redis that comes back with the data of a while ago. Each order is new, and takes one item.
local feature = { weight = 0.5, actions = {}, weights = { buy = 5, crowd = 2, reopen = 0.4 } }
feature.bears = { restart_behind = true }
local actions = feature.actions

local NAME = "tickets"

function feature.setup(task)
  local stock = task.client:stock(NAME)
  assert(stock:init(1000))
  local state = { world = task.world, key = task.run.prefix .. NAME, serial = 0, confirmed = {}, reopenings = {} }
  state.orders_key = stock:feed_key():gsub("feed", "orders")
  return state
end

local function contents(state)
  return table.concat(state.world:redis("HMGET", state.key, "sold", "history"), " ")
end

function feature.upset(state)
  local before = contents(state)
  state.world:after(0, function()
    state.has_lost = state.has_lost or contents(state) ~= before
  end)
end

-- A reopening voids what was confirmed before it ended.
local function lost_order(state, confirmed)
  for _, order in ipairs(confirmed) do
    local is_void = false
    for _, reopening in ipairs(state.reopenings) do
      is_void = is_void or reopening.ended > order.began
    end
    if not is_void and state.world:redis("HEXISTS", state.orders_key, order.id) == 0 then
      return order
    end
  end
end

function actions.buy(task, state)
  local world = task.world
  local confirmed = state.confirmed[task.client] or {}
  state.confirmed[task.client], state.serial = confirmed, state.serial + 1
  local lost, order = lost_order(state, confirmed), { id = state.serial, began = world:tick() }
  local bought, _, code = task.client:stock(NAME):buy { order = order.id }
  task.run:expect(code, "rolled_back")
  world:check(code ~= "rolled_back" or state.has_lost, "a stock stops only if Redis has lost a change")
  local is_unnoticed = bought and lost and lost_order(state, { lost })
  world:check(not is_unnoticed, "a stock stops for a client whose order it has lost", "%d", lost and lost.id)
  confirmed[#confirmed + 1] = bought and order or nil
end

function actions.crowd(task, state)
  for _ = 1, 4 do
    task.run:fork(task, function(each)
      each.world:sleep(each.random.fraction() * 4 * each.world.latency)
      actions.buy(each, state)
    end)
  end
end

function actions.reopen(task, state)
  local reopening = { ended = math.huge }
  table.insert(state.reopenings, reopening)
  task.run:expect((select(3, task.client:stock(NAME):reopen())))
  reopening.ended = task.world:tick()
end

function feature.finish(task)
  local stock = task.client:stock(NAME)
  task.world:check(stock:reopen() and stock:buy { order = "last" }, "a stock that has been reopened sells")
  stock:delete()
end

return feature
