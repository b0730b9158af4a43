-- The rate limiter, with one set of figures or two. A take counts from some moment between its call and its result.
local feature = { actions = {}, weights = { take = 6 } }
local actions = feature.actions

function feature.setup(task)
  local random, state = task.random, { takes = {}, figures = {} }
  for i = 1, random.pick { 1, 1, 2 } do
    state.figures[i] = { rate = random.pick { 1, 3, 8 }, per = random.pick { 0.05, 0.5, 3 } }
  end
  return state
end

-- The permits that may have counted at some time since then.
local function possibly_used(state, figures, since, except)
  local used = 0
  for _, take in ipairs(state.takes) do
    used = used + (take ~= except and take.to + take.slack + figures.per + 0.002 >= since and take.n or 0)
  end
  return used
end

-- Of the takes that surely lie within its window, those under its own `per` must have been remembered. So must others
-- that came before it, while that `per` was in use.
local function check_rate(state, world, take)
  local figures, sum, in_use_from = take.figures, 0, math.huge
  for _, other in ipairs(state.takes) do
    local within = other.granted and other.from > world:now() - figures.per
    in_use_from = within and other.figures == figures and math.min(other.to, in_use_from) or in_use_from
    local counted = other.to < take.from and (other.figures == figures or other.from > in_use_from)
    sum = sum + (within and (counted or other == take or not state.figures[2]) and other.n or 0)
  end
  world:check(sum <= figures.rate, "a rate limiter grants no more than its rate in any window", "%d", sum)
end

function actions.take(task, state)
  local world, random = task.world, task.random
  local figures, wait, frozen = random.pick(state.figures), random.pick { 0, 0, 0, 0.1, 2 }, task.process:frozen()
  local limiter = task.client:rate_limiter("api", figures)
  local take = { n = math.min(random.pick { 1, 1, 1, 2, 3 }, figures.rate), from = world:now(), to = math.huge }
  state.takes[#state.takes + 1], take.figures, take.slack = take, figures, 0
  local ok, _, code, retry_after
  if wait == 0 then
    ok, _, code, retry_after = limiter:try(take.n)
  else
    ok, _, code, retry_after = limiter:acquire(take.n, { wait = random.chance(0.2) and tostring(wait) or wait })
  end
  task.run:expect(code, "busy", "timeout")
  task.run:check_time(task, take.from, frozen, wait, "a take")
  take.to, take.granted = world:now(), ok
  -- A copy that arrives late makes its take count from then.
  take.slack = task.run:calm() and 0 or task.run.plan.client.io_timeout
  if ok then
    check_rate(state, world, take)
  elseif code == "busy" or code == "timeout" then
    local sensible = retry_after and retry_after >= 0 and (retry_after <= figures.per + 0.002 or state.figures[2])
    world:check(sensible, "a refusal says when to ask again", "%s", retry_after)
    local full = possibly_used(state, figures, take.from, take) + take.n > figures.rate
    world:check(full or not task.run:calm() or task.process:frozen() > frozen, "a limiter with room grants")
  end
end

function actions.available(task, state)
  local figures = task.random.pick(state.figures)
  local limiter, since = task.client:rate_limiter("api", figures), task.world:now()
  local count, _, code = limiter:available()
  task.run:expect(code)
  local fits = not count or count <= figures.rate and count >= figures.rate - possibly_used(state, figures, since)
  task.world:check(fits, "available counts the takes in the window", "%s", count)
end

function feature.finish(task, state)
  local figures = state.figures[1]
  local limiter = task.client:rate_limiter("api", figures)
  task.world:sleep(figures.per)
  task.world:check(limiter:try(figures.rate), "every permit comes back")
  task.world:check(limiter:delete() == true, "delete finds what is there")
end

return feature
