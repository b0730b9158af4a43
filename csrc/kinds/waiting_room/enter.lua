-- Joins or asks again, for a batch of visitors. Nobody is let in but by their own call.
--
-- `line` has those who wait by ticket, and `due` the same by when they were told to ask again. One who is too late
-- moves to `passed`, with the ticket, and to `kept`, by when it is forgotten. `inside` has the end of each stay.
local SOONEST, LATEST, YEAR = 1000, 30000, 31536000000
local format, min = string.format, math.min
local now, record = require("client.lib.now"), require("kinds.waiting_room.lib.record")
local replies, calls = require("kinds.waiting_room.lib.unanswered")(now)
local room, refusal = require("kinds.waiting_room.lib.open")

local function answer_each(reply_for)
  for _, item in ipairs(calls) do
    local reply = reply_for(item, ITEM_ARG.visitor)
    -- Another copy is on its way, and must not bring the visitor back after a `leave`.
    replies[item] = ARG.in_doubt == "" and reply or record(item, reply)
  end
  return replies
end

local function stay_of(visitor)
  local ends = tonumber(redis.call("ZSCORE", KEY.inside, visitor))
  return ends and ends > now and format("i %d", ends)
end

if not room or not calls[1] or room.closes and now >= room.closes then
  return answer_each(function(_, visitor)
    return refusal or stay_of(visitor) or { ok = "ended" }
  end)
end

local states, pace = require("kinds.waiting_room.lib.state"), require("kinds.waiting_room.lib.pace")
local state, is_open = states.unpack(room.state), now >= (room.opens or 0)
if now > state.expires then
  state.waiting, state.dropped, state.line_time = 0, 0, 0
end
local gap = math.max(now - state.at, 0)
state.spent = room.rate and math.max(min(state.spent, room.rate * 1000) - gap * room.rate, 0) or 0
local step, has_stopped = require("kinds.waiting_room.lib.tick")(room, state, gap)
state.at = now
if has_stopped then
  -- The clock runs only while somebody asks. So until all in line have come or been passed over, one visitor at a time
  -- is told to ask within a second.
  state.quiet_until, state.next_call = state.clock + LATEST + room.grace, now
end
local more_have_gone = require("kinds.waiting_room.lib.sweep")(room, state)

local stays, waiting = redis.call("ZCARD", KEY.inside), redis.call("ZCARD", KEY.line)
local inside = stays > 0 and redis.call("ZCOUNT", KEY.inside, format("(%d", now), "+inf") or 0
local lapsed, passed, admitted_before = stays - inside, nil, state.admitted
pace.observe(room, state, gap, step, inside, waiting, is_open)
local speed, dropping, known_places = pace.estimate(room, state, inside)
local is_quiet = state.clock < state.quiet_until and now >= state.next_call
local opens_in = is_open and 0 or room.opens - now
local roomful = math.max(pace.roomful(room), 50)
local free = is_open and min(room.capacity - inside, room.rate and math.floor(room.rate - state.spent / 1000) or 1 / 0)
  or 0

local function draw(visitor)
  -- If `opens` has been moved on, this is a new draw, behind those who were in line by then.
  if state.ticket ~= state.draw + states.DRAW then
    state.draw, state.ticket = state.ticket, state.ticket + states.DRAW
  end
  local hash = redis.sha1hex(format("%s %d ", room.secret, state.draw) .. visitor)
  return format("%d", state.draw + tonumber(string.sub(hash, 1, 8), 16))
end

-- Puts a visitor in line, and returns how many are ahead, or nil if it is full.
local function join(visitor)
  passed = passed or redis.call("HLEN", KEY.passed)
  local ticket, ahead = passed > 0 and redis.call("HGET", KEY.passed, visitor), nil
  if ticket then
    redis.call("ZADD", KEY.line, ticket, visitor)
    redis.call("HDEL", KEY.passed, visitor)
    redis.call("ZREM", KEY.kept, visitor)
    passed, ahead = passed - 1, redis.call("ZRANK", KEY.line, visitor)
    state.dropped = state.dropped - (2 * ahead < waiting and 2 or 0)
  elseif waiting + passed >= room.limit then
    return nil
  elseif is_open then
    redis.call("ZADD", KEY.line, format("%d", state.ticket), visitor)
    state.ticket, ahead = state.ticket + 1, waiting
  else
    redis.call("ZADD", KEY.line, draw(visitor), visitor)
  end
  waiting, room.has_grown = waiting + 1, true
  return ahead or redis.call("ZRANK", KEY.line, visitor)
end

local function admit(visitor)
  redis.call("ZADD", KEY.inside, format("%d", now + room.stay), visitor)
  redis.call("ZREM", KEY.line, visitor)
  redis.call("ZREM", KEY.due, visitor)
  free, inside, waiting = free - 1, inside + 1, waiting - 1
  state.admitted, state.came_in = state.admitted + 1, state.came_in + 1
  state.spent = state.spent + (room.rate and 1000 or 0)
  return format("i %d", now + room.stay)
end

local dues, due_count, last_retry, due = {}, 0, nil, nil
-- One jitter serves the batch, so that its writes to `due` go to one place, which stays in the processor's cache.
local jitter = now * 37 % 101 / 500

local function keep_waiting(visitor, ahead)
  local eta = is_open and ahead < known_places and (ahead + 1) / speed
  if eta then
    -- Those ahead drop out too, and the more of them there are, the more do.
    eta = min(dropping * eta > 0.001 and math.log(1 + dropping * eta) / dropping or eta, YEAR)
  end
  local retry = 2000 * ahead / roomful
  retry = SOONEST + (eta and eta < 10 * retry and eta / 10 or retry)
  if is_quiet then
    retry, is_quiet, state.next_call = SOONEST * (1 - jitter), false, now + 0.7 * SOONEST
  elseif retry + opens_in >= LATEST then
    retry = LATEST * (1 - jitter)
  else
    retry = retry * (1 - jitter) + opens_in
  end
  if retry ~= last_retry then
    last_retry, due = retry, format("%d", state.clock + retry)
  end
  dues[due_count + 1], dues[due_count + 2], due_count = due, visitor, due_count + 2
  if not is_open then
    return format("e %d", retry)
  end
  return eta and format("w %d %d %d", retry, ahead + 1, eta) or format("w %d %d", retry, ahead + 1)
end

-- luacheck: ignore 212/item
answer_each(function(item, visitor)
  -- Near its deadline a call makes do with a place that still counts some who have gone.
  if more_have_gone and ITEM_ARG.deadline - now > 250 then
    return { err = "REDLATCH_AGAIN sweeping" }
  end
  local ahead = redis.call("ZRANK", KEY.line, visitor)
  local stay = not ahead and inside > 0 and stay_of(visitor)
  if stay then
    return stay
  end
  ahead = ahead or join(visitor)
  return not ahead and { ok = "full" } or ahead < free and admit(visitor) or keep_waiting(visitor, ahead)
end)

state.inside, state.waiting = inside, waiting
-- As long as anyone could be told to wait, be late and come back, and longer than an outage.
local idle = LATEST + room.grace + math.max(room.keep, 600000)
if state.expires < now + idle then
  state.expires, room.has_grown = now + idle + 10000, true
end
redis.call("HSET", KEY.name, "state", states.pack(state))
if due_count > 0 then
  -- GT: a visitor may be going by the answer to any of their calls.
  redis.call("ZADD", KEY.due, "GT", unpack(dues))
end
if room.has_grown then
  local expires = format("%d", state.expires)
  for _, key in ipairs { KEY.line, KEY.due, KEY.passed, KEY.kept } do
    redis.call("PEXPIREAT", key, expires)
  end
end
if lapsed > 0 then
  -- No fewer than a batch lets in, so that a clock that steps back revives no stay whose place has been taken.
  local ended = redis.call("ZRANGEBYSCORE", KEY.inside, "-inf", format("%d", now), "LIMIT", "0", "64")
  if ended[1] then
    redis.call("ZREM", KEY.inside, unpack(ended))
  end
end
if state.admitted > admitted_before then
  local lengthen = require("client.lib.lengthen")
  lengthen(KEY.inside, room.stay)
end
return replies
