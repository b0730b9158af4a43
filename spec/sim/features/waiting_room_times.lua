-- A waiting room in which stays end, the late are passed over, and the rate and the opening hours hold visitors back.
-- Each task is a visitor of its own.
local feature = { weight = 0.6, actions = {} }

function feature.setup(task)
  local random, server = task.random, task.world:server()
  local rules = {
    capacity = random.pick { 1, 2, 5 },
    rate = random.maybe(0.5, random.integer(1, 2)),
    opens = random.maybe(0.3, math.floor(server:now()) + 3),
    closes = random.maybe(0.3, math.floor(server:now()) + 12),
    stay = random.pick { 0.3, 2 },
    grace = random.pick { 0.5, 3 },
    keep = random.pick { 0, 5 },
  }
  -- `latest` is the furthest that Redis's clock has been, and `elapsed` how far it has run forward in all.
  local state, last = { rules = rules, visits = {}, latest = server:now(), elapsed = 0 }, server:now()
  function state.observe()
    local now = server:now()
    state.latest, state.elapsed, last = math.max(state.latest, now), state.elapsed + math.max(now - last, 0), now
  end
  server:watch("hall", state.observe)
  assert(task.client:waiting_room("hall"):init(rules))
  return state
end

local function is_surely_inside(state, visit)
  return visit.ends and visit.ends > state.latest + 0.001
end

local function check_admission(world, state)
  local rules, inside, since = state.rules, 0, {}
  for _, visit in ipairs(state.visits) do
    inside = inside + (is_surely_inside(state, visit) and 1 or 0)
    since[#since + 1] = visit.was_let_in and visit.outside_at or nil
  end
  world:check(inside <= rules.capacity, "a room has no more inside than its capacity", "%d", inside)
  table.sort(since)
  for at, time in ipairs(rules.rate and since or {}) do
    local let_in = #since - at + 1
    local allowed = let_in <= rules.rate * (1.002 + state.elapsed - time)
    world:check(allowed, "a room lets in no more than its rate", "%d in %.3f s", let_in, state.elapsed - time)
  end
end

-- Asks once. Returns the answer, or whether it is worth asking again.
local function ask(task, state, room, visit)
  local world, rules = task.world, state.rules
  state.observe()
  local asked_at, asked_when, step = state.elapsed, world:server():now(), world:server().step
  local answer, _, code = room:enter(task.name)
  task.run:expect(code, "ended")
  state.observe()
  world:check(code ~= "ended" or state.latest >= (rules.closes or math.huge), "a room ends only when it closes")
  if not answer then
    return code ~= "ended" and code ~= "closed"
  end
  local is_early = answer.state == "early"
  local fits = is_early and asked_when < (rules.opens or 0) or not is_early and state.latest >= (rules.opens or 0)
  world:check(fits or step ~= world:server().step, "a visitor is early just until the room opens", answer.state)
  if answer.state == "inside" then
    visit.was_let_in, visit.ends = true, answer.expires_at
    world:check(answer.expires_at <= state.latest + rules.stay + 0.001, "a visit lasts no longer than the stay")
    check_admission(world, state)
  else
    visit.outside_at = asked_at
    local sensible = answer.retry_after > 0 and answer.retry_after <= 30 and is_early == (answer.place == nil)
    world:check(sensible, "a visitor is told when to ask again, and their place once it is open")
  end
  return answer
end

local function stay(task, state, room, visit)
  local world, random = task.world, task.random
  if random.chance(0.3) then
    local ends = visit.ends
    visit.ends = nil
    local answer, _, code = room:extend(task.name, random.pick { 0.05, 1, 4 })
    task.run:expect(code, "not_inside")
    state.observe()
    world:check(code ~= "not_inside" or ends <= state.latest + 0.001, "a stay that has not ended can be extended")
    visit.ends = answer and answer.expires_at
  end
  world:sleep(random.span(0.01, 1))
  local answer, _, code = room:check(task.name)
  task.run:expect(code, "not_inside")
  state.observe()
  world:check(code ~= "not_inside" or not is_surely_inside(state, visit), "a visitor is inside until the stay ends")
  world:check(not (answer and visit.ends) or answer.expires_at == visit.ends, "only a call changes the end of a stay")
end

function feature.actions.visit(task, state)
  local random, room = task.random, task.client:waiting_room "hall"
  state.observe()
  local visit = { outside_at = state.elapsed }
  state.visits[#state.visits + 1] = visit
  for _ = 1, random.pick { 1, 3, 8 } do
    local answer = ask(task, state, room, visit)
    if not answer or visit.was_let_in then
      break
    end
    task.world:sleep((answer == true and 1 or answer.retry_after) * random.pick { 0.1, 1, 1, 1, 4 })
  end
  if visit.was_let_in then
    stay(task, state, room, visit)
  end
  if random.chance(0.6) then
    visit.ends = nil
    task.run:expect(select(3, room:leave(task.name)))
  end
end

function feature.finish(task, state)
  local world, room = task.world, task.client:waiting_room "hall"
  assert(room:configure { opens = false, closes = false })
  -- A stay lasts longer by as much as Redis's clock has stepped back.
  local deadline = world:now() + 60 + state.latest - world:server():now()
  local answer = assert(room:enter "last")
  while answer.state ~= "inside" do
    world:check(world:now() < deadline, "those who have gone do not hold up the line", "place %d", answer.place)
    world:sleep(answer.retry_after)
    answer = assert(room:enter "last")
  end
  world:check(room:delete() == true, "delete finds what is there")
end

return feature
