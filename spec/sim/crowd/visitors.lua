-- A sale's crowd in front of a waiting room, on virtual time. It records what each visitor was told, for figures.lua.
--
-- A third come in the minute before the opening, and the rest in the ten minutes after it. Half give up without a word,
-- after a minute on average. A fifth are phones, which often ask up to a minute late. A tenth ask ten times a second,
-- and a few leave and come back. Those who get in stay for 30 to 90 s. Six minutes in, Redis is down for two.
local new_random = require "spec.sim.random"

local OPENS, ARRIVALS, STAY, OUTAGE, OUTAGE_ENDS = 60, 600, 90, 420, 540
local WORKERS, TICK, IO_TIMEOUT = 256, 0.05, 2

local Crowd = {}
Crowd.__index = Crowd

function Crowd:plan(visitor, seconds, step)
  local tick = math.max(math.floor((self.world:now() + seconds) / TICK + 0.5), self.tick + 1)
  local due = self.due[tick] or {}
  self.due[tick], due[#due + 1], visitor.step = due, visitor, step
end

function Crowd:retry(visitor)
  self:plan(visitor, 2 + 3 * self.random.fraction(), visitor.step)
end

function Crowd:leave(visitor)
  visitor.left_at = visitor.left_at or self.world:now()
  if self.room:leave(visitor.id) == nil then
    return self:retry(visitor)
  end
  self.unfinished = self.unfinished - 1
end

function Crowd:admit(visitor, visit)
  self.admitted[#self.admitted + 1], self.waiting[visitor] = visitor, nil
  visitor.let_in_at = visit.expires_at - STAY - self.epoch
  if visitor.gives_up_at then
    self.unfinished = self.unfinished - 1
  else
    self:plan(visitor, 30 + 59 * self.random.fraction(), Crowd.leave)
  end
end

function Crowd:read_ticket(visitor)
  local ticket = tonumber(self.world:redis("ZSCORE", self.line_key, visitor.id))
  self.last_ticket = math.max(self.last_ticket, ticket or 0)
  return ticket or self.last_ticket + 0.5
end

function Crowd:come_back(visitor)
  local before = visitor.ticket
  if self.room:leave(visitor.id) == nil then
    return self:retry(visitor)
  end
  visitor.ticket, visitor.least_ticket, visitor.estimates, self.waiting[visitor] = nil, before, {}, nil
  visitor.step = Crowd.ask
  self:ask(visitor)
end

function Crowd:ask(visitor)
  local now, random = self.world:now(), self.random
  if now > (visitor.gives_up_at or math.huge) then
    self.unfinished, self.waiting[visitor] = self.unfinished - 1, nil
    return
  end
  local visit = self.room:enter(visitor.id)
  if not visit then
    return self:retry(visitor)
  elseif not visitor.ticket then
    visitor.ticket, visitor.was_early, self.waiting[visitor] = self:read_ticket(visitor), visit.state == "early", true
  end
  if visit.state == "inside" then
    return self:admit(visitor, visit)
  elseif visit.place and now >= visitor.next_look then
    visitor.estimates[#visitor.estimates + 1], visitor.next_look = { at = now, eta = visit.eta }, now + 20
  end
  if visitor.is_restless and not visitor.least_ticket then
    return self:plan(visitor, visit.retry_after, Crowd.come_back)
  end
  local lateness = visitor.is_phone and random.chance(0.3) and 60 * random.fraction() or 0
  self:plan(visitor, visitor.is_eager and 0.1 or visit.retry_after + lateness, Crowd.ask)
end

local function invite(self, count)
  local random = self.random
  for serial = 1, count do
    local arrives = serial % 3 == 0 and OPENS * random.fraction() or OPENS + ARRIVALS * random.fraction()
    local habit = random.fraction()
    local visitor = { id = "visitor " .. serial, arrives = arrives, estimates = {}, next_look = 0 }
    visitor.is_eager, visitor.is_phone, visitor.is_restless = habit < 0.1, habit > 0.8, habit > 0.5 and habit < 0.53
    visitor.gives_up_at = random.chance(0.5) and arrives - 60 * math.log(1 - random.fraction()) or nil
    self.visitors[serial] = visitor
    self:plan(visitor, arrives, Crowd.ask)
  end
end

-- Each worker is a request in a web server. A visitor who finds none free for as long as a call may take gets an error.
local function work(self, task)
  while true do
    local visitor = self.queue[self.served + 1]
    if visitor then
      self.queue[self.served + 1], self.served = nil, self.served + 1
      local handle = self.world:now() - visitor.asked_at > IO_TIMEOUT and Crowd.retry or visitor.step
      handle(self, visitor)
    else
      self.idle[#self.idle + 1] = task
      coroutine.yield()
    end
  end
end

local function start_tick(self)
  self.tick = self.tick + 1
  for _, visitor in ipairs(self.due[self.tick] or {}) do
    self.queue[self.queued + 1], self.queued, visitor.asked_at = visitor, self.queued + 1, self.world:now()
  end
  self.due[self.tick] = nil
  for _ = 1, math.min(#self.idle, self.queued - self.served) do
    table.remove(self.idle):resume()
  end
end

-- Once a second: how many wait, and which of those who ask on time have been passed over.
local function look(self)
  local world, waiting, punctual = self.world, 0, {}
  for visitor in pairs(self.waiting) do
    if world:now() < (visitor.gives_up_at or math.huge) then
      waiting, punctual[#punctual + 1] = waiting + 1, not visitor.is_phone and visitor.id or nil
    end
  end
  self.looks[#self.looks + 1] = { at = world:now(), waiting = waiting }
  if punctual[1] then
    for at, ticket in ipairs(world:redis("HMGET", self.passed_key, table.unpack(punctual))) do
      self.lost_places[punctual[at]] = ticket or self.lost_places[punctual[at]]
    end
  end
end

--- Runs `count` visitors past a room for a 25th of them, and returns the crowd.
return function(world, count)
  local server, process = world:server(), world:process()
  local self = setmetatable({ world = world, random = new_random(world.seed, "crowd"), epoch = server:now() }, Crowd)
  self.visitors, self.admitted, self.waiting, self.looks, self.lost_places = {}, {}, {}, {}, {}
  self.due, self.queue, self.idle, self.tick, self.queued, self.served = {}, {}, {}, 0, 0, 0
  self.unfinished, self.last_ticket = count, 0
  self.opens, self.stay, self.outage, self.outage_ends = OPENS, STAY, OUTAGE, OUTAGE_ENDS
  self.capacity, self.rate = math.ceil(count / 25), math.ceil(count / 125)

  self.room = process:keep(process:client({ io_timeout = IO_TIMEOUT }):waiting_room "room")
  assert(self.room:init { capacity = self.capacity, rate = self.rate, stay = STAY, opens = self.epoch + OPENS })
  local tag = world:redis("KEYS", "room:redlatch:request:*")[1]:match "%b{}"
  self.line_key, self.passed_key = "room:redlatch:line:" .. tag, "room:redlatch:passed:" .. tag
  invite(self, count)
  for _ = 1, WORKERS do
    process:spawn(function(task)
      work(self, task)
    end)
  end
  world:after(OUTAGE - world:now(), server.stop, server)
  world:after(OUTAGE_ENDS - world:now(), server.start, server)
  while self.unfinished > 0 do
    world:check(world:now() < 3600, "everyone is served", "%d are left", self.unfinished)
    world:sleep((self.tick + 1) * TICK - world:now())
    start_tick(self)
    if self.tick % 20 == 0 and not server.down then
      look(self)
    end
    if self.tick % 40 == 0 then
      process:collect()
    end
  end
  world:sleep(1000)
  self.keys_left = #server:keys() - 1
  return self
end
