-- A wrk script: visitors who wait in line and reserve, then mostly pay, and sometimes cancel, walk away or click twice.
-- It ends when everything has been sold.
--   wrk -t1 -c20 -d100s -s crowd.lua http://127.0.0.1:8080
-- luacheck: read globals wrk, globals delay request response
local ARRIVALS, MOST_PRESENT, FIRST_FEW = 300, 400, 60

local plans, arrived, reserved, answers, run = {}, 0, 0, {}, os.time()

-- A visitor's id is their cookie, and also the id of their order.
local function post(id, path, form)
  local headers = { ["Content-Type"] = "application/x-www-form-urlencoded", Cookie = "visitor=" .. id }
  return wrk.format("POST", path, headers, "order=" .. id .. "&" .. (form or ""))
end

-- The crowd's clock is the shop's, by its latest answer, in tenths of a second.
local now, began, turn = 0, nil, nil
local function plan(seconds, request)
  local at = math.floor(now + 10 * seconds)
  plans[at], turn = plans[at] or {}, math.min(turn or at, at)
  table.insert(plans[at], request)
end

local function choose(id)
  local seat = ("seat=%s%d"):format(string.char(64 + math.random(4)), math.random(6))
  local wishes = { "lamp=2", "lamp=1", "lamp=1", "bulb=4", "bulb=1", "lamp=1&bulb=2", seat, seat, seat }
  return ("buyer=buyer+%d&%s"):format(tonumber(id:sub(-8), 16), wishes[math.random(#wishes)])
end

function delay()
  return 10
end

local function take_planned()
  while turn and turn < now and not (plans[turn] and plans[turn][1]) do
    plans[turn], turn = nil, turn + 1
  end
  return turn and turn <= now and table.remove(plans[turn] or {})
end

local function arrive()
  if began and arrived < math.min(ARRIVALS * (now - began) / 10, MOST_PRESENT + (answers.left or 0)) then
    arrived = arrived + 1
    return post(("%024x%08x"):format(run, arrived), "/enter")
  end
end

function request()
  return math.random(50) > 1 and (take_planned() or arrive()) or wrk.format("GET", "/status")
end

local function finish()
  local lines = {}
  for answer, times in pairs(answers) do
    lines[#lines + 1] = ("  %-16s %7d"):format(answer, times)
  end
  table.sort(lines)
  print(("Sold out, after %d visitors had come. Answers:\n%s"):format(arrived, table.concat(lines, "\n")))
  os.exit(0)
end

function response(_, _, body)
  now = math.max(now, 10 * (body:match('"now":([%d.]+)') or 0))
  began = began or now > 0 and now
  if body:find('"products"') then
    return not body:find('"available":[1-9]') and not body:find('"reserved":[1-9]') and finish()
  end
  local id, retry_after = body:match('"id":"(%x+)"'), body:match('"retry_after":([%d.]+)')
  local answer = body:match('"state":"(%a+)"') or body:match('"error":"([%a_]+)"') or "left"
  answer = answer == "waiting" and (retry_after and "in line" or "on the wait list") or answer
  answers[answer] = (answers[answer] or 0) + 1
  if retry_after then
    plan(retry_after, post(id, "/enter"))
  elseif answer == "inside" then
    local reserve = post(id, "/reserve", choose(id))
    for _ = 1, math.random(10) == 1 and 2 or 1 do
      plan(0, reserve)
    end
    plan(0.7, post(id, "/leave"))
  elseif answer == "on the wait list" then
    plan(0.5, wrk.format("GET", "/order?order=" .. id))
  elseif answer == "reserved" then
    reserved = reserved + 1
    -- Only the first few walk away, so that their reservations have lapsed before long.
    if reserved > FIRST_FEW or math.random(5) > 1 then
      plan(0.2, post(id, math.random(10) == 1 and "/cancel" or "/pay"))
    end
  end
end
