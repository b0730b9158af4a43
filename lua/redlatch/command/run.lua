--- `redlatch run`: takes a hold, and lets a command live no longer than it.
local child = require("redlatch.command.child")
local connect = require("redlatch.command.connect")
local exit = require("redlatch.command.exit")
local printable = require("redlatch.command.text").printable
local redlatch = require("redlatch")

local LOOK_EVERY, LONGEST_GRACE, KILLED = 0.05, 5, 128 + 9

---@param client redlatch.Client
---@param options redlatch.command.Options
---@return redlatch.Lock|redlatch.ExpirableSemaphore
local function open(client, options)
  local terms = { lease = options.lease }
  if options.offset and not options.every then
    exit.fail(exit.USAGE, "--offset needs --every")
  elseif not options.permits then
    terms.every, terms.offset = options.every, options.offset
    return (exit.unless_raised(client.lock, client, options.name, terms))
  end
  local permits = exit.unless_raised(client.expirable_semaphore, client, options.name, terms)
  exit.unless_failed(exit.unless_raised(permits.resize, permits, options.permits))
  return permits
end

--- While Redis is out of reach, the command's time to stop comes out of the lease, so it is gone before anyone else
--- is granted. A hold that Redis says is lost has no time left to give.
---@param hold redlatch.Hold
---@param program string
---@return integer status
---@return integer? signal that we should end by
---@return boolean ended by us
local function supervise(hold, program)
  local grace = 0
  local out_of_reach, status, signal, kill_at, warned
  repeat
    local now = redlatch.now()
    local left = hold:remaining()
    -- A lock that was handed over starts with less than its lease.
    grace = math.min(math.max(grace, left / 6), LONGEST_GRACE)
    if not kill_at and left <= grace then
      kill_at = now + (left > 0 and left or grace)
      child.stop(false)
    end
    local deadline = kill_at or now + left
    out_of_reach, status, signal = child.await(kill_at and LOOK_EVERY or math.min(LOOK_EVERY, grace), deadline)
    if status == KILLED and redlatch.now() >= deadline then
      kill_at = deadline -- the guard's doing, though a renewal may have come since
    elseif not status and kill_at and redlatch.now() >= kill_at then
      child.stop(true)
    end
    if out_of_reach and warned ~= (kill_at and "lost" or "held") then
      warned = kill_at and "lost" or "held"
      local how = kill_at and "WITHOUT the lock" or "under the lock"
      io.stderr:write(("redlatch: cannot signal %s, which runs as another user: it goes on %s\n"):format(program, how))
    end
  until status
  return status, signal, kill_at ~= nil
end

---@param options redlatch.command.Options
---@return integer status
---@return integer? signal that we should end by
return function(options)
  local program, deadline = options.words[1], redlatch.now() + (options.wait or 0)
  -- The command's arguments may be secret, so they are no part of the label.
  local client = connect(options, options.prefix, options.label or ("redlatch run " .. program):sub(1, 256))
  local lock = open(client, options)
  local hold, message, code = lock:acquire({ wait = math.max(deadline - redlatch.now(), 0) })
  if code == "timeout" then
    return exit.NOT_GRANTED
  end
  hold = exit.unless_failed(hold, message, code)

  local started, cause, missing = child.start(options.words, redlatch.now() + hold:remaining())
  if not started then
    hold:release()
    exit.fail(missing and exit.NOT_FOUND or exit.CANNOT_RUN, "cannot run " .. program .. ": " .. cause)
  end
  local status, signal, ended = supervise(hold, printable(program))
  local _, why, outcome = hold:release()
  if ended or outcome == "lost" then
    why = outcome == "lost" and why or "the hold could not be renewed in time"
    exit.fail(exit.LOST, ("%s; the command ended with status %d"):format(why, status))
  end
  return status, signal
end
