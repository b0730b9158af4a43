-- spec/support/relay.lua, which describes each method, on the simulator's network.
local new_network = require "spec.sim.network"
local stage = require "spec.sim.virtual.stage"

local relay = {}

local Relay = {}
Relay.__index = Relay

local FIRST_PORT = 7000
local SETTLING = 0.001

local function contains(text, match)
  return not match or text:find(match, 1, true) ~= nil
end

local function spring(self, text, on_replies)
  for _, trap in ipairs(self.traps) do
    if trap.times > 0 and (trap.name == "drop_message") == on_replies and contains(text, trap.match) then
      trap.skip = trap.skip - 1
      if trap.skip < 0 then
        trap.times, self.fired = trap.times - 1, self.fired + (trap.name == "swallow_reply" and 0 or 1)
        return trap
      end
    end
  end
  return {}
end

local function on_request(self, link, request)
  local trap = (link.let_go or link.swallowing) and {} or spring(self, request, false)
  local delay = self.delays
  table.insert(link.sent, request)
  if self.partitioned and #link.sent == 1 then
    table.insert(self.endings, link.up:hold())
  end
  link.lag = contains(request, delay.match) and math.ceil((delay.request or 0) * 1e6) or 0
  link.lag = link.lag + math.ceil(link.random.fraction() * (delay.jitter or 0) * 1e6)
  if trap.name == "answer" then
    link.down:push("bytes", trap.reply, link:delay "reply")
    return false, true
  elseif trap.name == "swallow_reply" then
    link.swallowing = trap
  elseif trap.name == "hold_request" then
    link.let_go = link.up:hold()
    if trap.close then
      self.world:after(0, link.reset_at_client, link)
    end
  end
end

local function on_reply(self, link, bytes)
  local trap = link.swallowing
  if trap and not link.mute and bytes:match "^%-NOSCRIPT" then
    trap.times, link.swallowing = trap.times + 1, nil
  elseif trap then
    self.fired, link.mute = self.fired + (link.mute and 0 or 1), true
    if trap.close ~= false then
      self.world:after(0, link.reset, link)
    end
    return true
  end
  return spring(self, bytes, true).name
end

function relay.start(backend_port)
  local world, port = stage.world(), FIRST_PORT
  while world.relays[port] do
    port = port + 1
  end
  local network = new_network()
  local self = { world = world, network = network, port = port, address = "127.0.0.1:" .. port, fired = 0 }
  self.url, self.traps, self.delays, self.endings = "redis://" .. self.address, {}, {}, {}
  world.relays[port], network.server = network, world.servers[backend_port]
  function network.adopt(_, link)
    link.sent = {}
    network.all[#network.all + 1] = network.refusals == 0 and link or nil
  end
  function network.on_reply(...)
    return on_reply(self, ...)
  end
  network:trap(function(...)
    return on_request(self, ...)
  end)
  return setmetatable(self, Relay)
end

function Relay:delay(seconds)
  self.delays = type(seconds) == "table" and seconds or { request = seconds / 2, reply = seconds / 2 }
  self.network.extra.reply = self.delays.reply or 0
end

for _, name in ipairs { "swallow_reply", "hold_request", "answer", "drop_message" } do
  Relay[name] = function(self, options)
    local trap = { name = name, times = 1, skip = 0 }
    for field, value in pairs(options or {}) do
      trap[field] = value
    end
    self.world:sleep(SETTLING)
    table.insert(self.traps, trap)
  end
end

-- Counts the links for which `fn` does not return false.
local function each_link(self, options, fn)
  self.world:sleep(SETTLING)
  local count = 0
  for _, link in ipairs(self.network:connections()) do
    count = count + (contains(table.concat(link.sent), options and options.match) and fn(link) ~= false and 1 or 0)
  end
  self.world:sleep(SETTLING)
  return count
end

function Relay:deliver()
  return each_link(self, nil, function(link)
    local let_go = link.let_go
    link.let_go = nil
    return let_go ~= nil and let_go()
  end)
end

function Relay:reset(options)
  return each_link(self, options, function(link)
    link:reset()
  end)
end

function Relay:silence(options)
  return each_link(self, options, function(link)
    table.insert(self.endings, link.up:hold())
    table.insert(self.endings, link.down:hold())
  end)
end

function Relay:sever(options)
  return each_link(self, options, function(link)
    table.insert(self.endings, link:sever())
  end)
end

-- As with the real one, a new connection is accepted, and then carries nothing.
function Relay:partition()
  self:silence()
  self.partitioned = true
end

function Relay:refuse()
  table.insert(self.endings, self.network:refuse())
end

function Relay:cut()
  self:refuse()
  self:reset()
end

function Relay:switch(backend_port)
  self.network.server = self.world.servers[backend_port]
end

function Relay:heal()
  local endings = self.endings
  self.traps, self.endings, self.partitioned = {}, {}, false
  self:delay {}
  for _, ending in ipairs(endings) do
    ending()
  end
  self:deliver()
  each_link(self, nil, function(link)
    return link.mute and link:reset()
  end)
end

function Relay:stats()
  self.world:sleep(SETTLING)
  return { accepted = #self.network.all, fired = self.fired, open = #self.network:connections() }
end

Relay.stop = Relay.cut

return relay
