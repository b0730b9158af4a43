-- The rate limiter. A take counts from some moment between its call and its result.
local feature = { actions = {}, weights = { take = 6 } }
local actions = feature.actions

function feature.setup(task)
  local random = task.random
  return { figures = { rate = random.pick { 1, 3, 8 }, per = random.pick { 0.05, 0.5, 3 } }, takes = {} }
end

local function limiter_of(task, state)
  return task.client:rate_limiter("api", state.figures)
end

-- The permits that may have counted at some time since then.
local function possibly_used(state, since, except)
  local used = 0
  for _, take in ipairs(state.takes) do
    used = used + (take ~= except and take.to + state.figures.per + 0.002 >= since and take.n or 0)
  end
  return used
end

-- Takes that surely lie within one window.
local function check_rate(state, world)
  local figures, sum = state.figures, 0
  for _, take in ipairs(state.takes) do
    sum = sum + (take.granted and take.from > world:now() - figures.per and take.n or 0)
  end
  world:check(sum <= figures.rate, "a rate limiter grants no more than its rate in any window", "%d", sum)
end

function actions.take(task, state)
  local world, random, limiter, figures = task.world, task.random, limiter_of(task, state), state.figures
  local wait, frozen = random.pick { 0, 0, 0, 0.1, 2 }, task.process:frozen()
  local take = { n = math.min(random.pick { 1, 1, 1, 2, 3 }, figures.rate), from = world:now(), to = math.huge }
  state.takes[#state.takes + 1] = take
  local ok, _, code, retry_after
  if wait == 0 then
    ok, _, code, retry_after = limiter:try(take.n)
  else
    ok, _, code, retry_after = limiter:acquire(take.n, { wait = wait })
  end
  task.run:expect(code, "busy", "timeout")
  task.run:check_time(task, take.from, frozen, wait, "a take")
  take.to, take.granted = world:now(), ok
  check_rate(state, world)
  if code == "busy" or code == "timeout" then
    local sensible = retry_after and retry_after >= 0 and retry_after <= figures.per + 0.002
    world:check(sensible, "a refusal says when to ask again", "%s", retry_after)
    local full = possibly_used(state, take.from, take) + take.n > figures.rate
    world:check(full or not task.run:calm() or task.process:frozen() > frozen, "a limiter with room grants")
  end
end

function actions.available(task, state)
  local limiter, since = limiter_of(task, state), task.world:now()
  local count, _, code = limiter:available()
  task.run:expect(code)
  local fits = not count or count <= state.figures.rate and count >= state.figures.rate - possibly_used(state, since)
  task.world:check(fits, "available counts the takes in the window", "%s", count)
end

function feature.finish(task, state)
  local limiter = limiter_of(task, state)
  task.world:sleep(state.figures.per)
  task.world:check(limiter:try(state.figures.rate), "every permit comes back")
  task.world:check(limiter:delete() == true, "delete finds what is there")
end

return feature
