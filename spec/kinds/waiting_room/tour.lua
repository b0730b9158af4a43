-- spec/support/primitives.lua says what a tour is.
local expect = require "spec.support.expect"
local redlatch = require "redlatch"

local tour = { refusal = "not_inside" }

function tour.methods(client, name)
  local room = client:waiting_room(name)
  expect.equal(true, room:init { capacity = 1, stay = 60 })
  expect.equal("inside", assert(room:enter "first").state)
  expect.equal(1, assert(room:enter "second").place)
  expect.failure("not_inside", room:check "second")
  local expires_at = assert(room:extend("first", 120)).expires_at
  expect.equal(expires_at, assert(room:check "first").expires_at)
  expect.equal(true, room:configure { limit = 1 })
  expect.equal(1, assert(room:rules()).limit)
  expect.failure("full", room:enter "third")
  expect.equal(true, room:leave "first")
  expect.equal("inside", assert(room:enter "second").state)
  expect.equal(2, assert(room:counts()).admitted)
  expect.equal(true, room:delete())
end

function tour.occupy(client, name)
  local room = client:waiting_room(name)
  assert(room:init { capacity = 1 })
  assert(room:enter "first")
  return function()
    return room:leave "first"
  end
end

-- A visitor never waits in a call, so this one keeps asking.
function tour.enter(client, name, wait)
  local room, deadline = client:waiting_room(name), redlatch.now() + wait
  while true do
    local visit, message, code = room:enter "second"
    if not visit then
      return nil, message, code
    elseif visit.state == "inside" or redlatch.now() >= deadline then
      return room:check "second"
    end
    redlatch.sleep(0.02)
  end
end

function tour.calls(call, client, name)
  local room = client:waiting_room(name)
  call(room, "init", { capacity = 1 })
  call(room, "configure", { rate = 5 })
  call(room, "rules")
  call(room, "enter", "visitor")
  call(room, "check", "visitor")
  call(room, "extend", "visitor", 60)
  call(room, "counts")
  call(room, "leave", "visitor")
  call(room, "delete")
end

return tour
