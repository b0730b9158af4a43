-- spec/support/primitives.lua says what a tour is.
local expect = require "spec.support.expect"

local tour = {}

function tour.methods(client, name)
  local semaphore = client:semaphore(name)
  expect.equal(true, semaphore:init(3))
  expect.equal(true, semaphore:try(2))
  expect.equal(true, semaphore:release())
  expect.equal(6, semaphore:add(4))
  expect.equal(6, semaphore:drain())
  expect.equal(0, semaphore:available())
  expect.equal(0, assert(semaphore:inspect()).waiters)
  expect.equal(true, semaphore:delete())
end

function tour.occupy(client, name)
  local semaphore = client:semaphore(name)
  assert(semaphore:init(1))
  assert(semaphore:try())
  return function()
    return semaphore:release()
  end
end

function tour.enter(client, name, wait)
  return client:semaphore(name):acquire { wait = wait }
end

function tour.calls(call, client, name)
  local semaphore = client:semaphore(name)
  call(semaphore, "init", 3)
  call(semaphore, "try")
  call(semaphore, "acquire")
  call(semaphore, "release")
  call(semaphore, "available")
  call(semaphore, "add", 2)
  call(semaphore, "inspect")
  call(semaphore, "drain")
  call(semaphore, "delete")
end

return tour
