-- spec/support/primitives.lua says what a tour is.
local expect = require "spec.support.expect"

local tour = {}

function tour.methods(client, name)
  local semaphore = client:expirable_semaphore(name)
  expect.equal(true, semaphore:init(3))
  local hold = assert(semaphore:try(2))
  assert(hold:extend(20))
  local ids = assert(semaphore:try { renew = false }):ids()
  expect.equal(true, semaphore:extend(ids, 60))
  expect.equal(3, #assert(semaphore:inspect()).holders)
  expect.equal(true, semaphore:release(ids))
  expect.equal(true, semaphore:resize(5))
  expect.equal(5, semaphore:capacity())
  expect.equal(3, semaphore:available())
  expect.equal(true, hold:release())
  expect.equal(true, semaphore:delete())
end

function tour.occupy(client, name)
  local semaphore = client:expirable_semaphore(name)
  assert(semaphore:init(1))
  local hold = assert(semaphore:try())
  return function()
    return hold:release()
  end
end

function tour.enter(client, name, wait)
  local hold, message, code = client:expirable_semaphore(name):acquire { wait = wait }
  if not hold then
    return nil, message, code
  end
  return hold:release()
end

function tour.calls(call, client, name)
  local semaphore = client:expirable_semaphore(name)
  call(semaphore, "init", 3)
  call(semaphore, "resize", 4)
  local hold = call(semaphore, "try")
  call(hold, "extend", 20)
  call(hold, "release")
  local ids = call(semaphore, "acquire", { renew = false }):ids()
  call(semaphore, "extend", ids, 60)
  call(semaphore, "inspect")
  call(semaphore, "release", ids)
  call(semaphore, "with", function() end)
  call(semaphore, "available")
  call(semaphore, "capacity")
  call(semaphore, "delete")
end

return tour
