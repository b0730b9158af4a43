--- The host adapter for nginx. csrc/binding/nginx.c is its other half.
local core = require("redlatch.core")

local get_phase, exiting = ngx.get_phase, ngx.worker.exiting

-- How often a parked request looks whether its worker is exiting.
local EXIT_CHECK = 0.5
local FIRST_POLL, LONGEST_POLL = 0.001, 0.016

local BLOCKING = { init = true, init_worker = true, exit_worker = true }
local YIELDING = {
  server_rewrite = true,
  rewrite = true,
  access = true,
  content = true,
  timer = true,
  preread = true,
  ssl_client_hello = true,
  ssl_cert = true,
  ssl_session_fetch = true,
}

--- One per ticket, never freed, since C has its pointer. A stale post only costs the next waiter a look.
---@type table<integer, table>
local semaphores = core.semaphores or {}
core.semaphores = semaphores

---@type table<redlatch.Operation, integer>
local polls = setmetatable({}, { __mode = "k" })

--- Without the request's cleanup hook, its scope lasts until the collector finds its ngx.ctx.
---@return string phase
local function place_by_context()
  local phase = get_phase()
  if not BLOCKING[phase] then
    local context = ngx.ctx
    context[core] = context[core] or core.new_scope()
    core.use_scope(context[core])
  end
  return phase
end

---@param operation redlatch.Operation
local function poll(operation)
  local count = polls[operation] or 0
  polls[operation] = count + 1
  ngx.sleep(math.min(FIRST_POLL * 2 ^ math.floor(count / 4), LONGEST_POLL))
  if count * LONGEST_POLL > EXIT_CHECK and exiting() then
    core.end_if_endless(operation)
  end
end

---@type redlatch.Host
return {
  place = core.follows_requests() and get_phase or place_by_context,

  wait = function(operation, ticket)
    if ticket == 0 then
      return poll(operation)
    end
    local semaphore = semaphores[ticket]
    if not semaphore then
      semaphore = assert(require("ngx.semaphore").new())
      semaphores[ticket] = semaphore
      core.set_waker(ticket, semaphore.sem)
    end
    local woken, reason = semaphore:wait(EXIT_CHECK)
    if not woken and reason ~= "timeout" then
      poll(operation)
    elseif not woken and exiting() then
      core.end_if_endless(operation)
    end
  end,

  may_block = function()
    return BLOCKING[get_phase()] == true
  end,

  may_yield = function()
    return YIELDING[get_phase()] == true and core.can_yield()
  end,

  sleep = ngx.sleep,
}
