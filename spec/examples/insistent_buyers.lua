-- A wrk script for the shop. Each of 20,000 buyers places an order, and the first 1,000 place three, one over the
-- limit. Those early orders are then all sent again, as by buyers whose answer was lost, and paid for. All of them
-- share the cookie of one visitor who is inside.
-- luacheck: read globals wrk, globals delay request response
local BUYERS, EARLY, ORDERS_EACH = 20000, 1000, 3
local FORM = { ["Content-Type"] = "application/x-www-form-urlencoded", Cookie = "visitor=" .. ("a"):rep(32) }

io.stdout:setvbuf("line")

local function reserve(buyer, serial)
  return wrk.format("POST", "/reserve", FORM, ("order=%d-%d&buyer=%d&lamp=1&bulb=1"):format(buyer, serial, buyer))
end

local function pay(buyer, serial)
  return wrk.format("POST", "/pay", FORM, ("order=%d-%d"):format(buyer, serial))
end

local function early_orders(step)
  for buyer = 1, EARLY do
    for serial = 1, ORDERS_EACH do
      coroutine.yield(step(buyer, serial))
    end
  end
end

local finished, reserved = false, 0

local next_request = coroutine.wrap(function()
  early_orders(reserve)
  for buyer = EARLY + 1, BUYERS do
    coroutine.yield(reserve(buyer, 1))
  end
  for _, step in ipairs { reserve, pay, pay } do
    early_orders(step)
  end
  finished = true
  while true do
    coroutine.yield(wrk.format("GET", "/status"))
  end
end)

-- Until 200 are reserved the pace is slow, so that the spec's kill lands in the middle of the sale.
function delay()
  return reserved < 200 and 100 or 0
end

function request()
  return next_request()
end

function response(_, _, body)
  if finished and body:find('"counts"') then
    print("all served")
    os.exit(0)
  elseif body:find('"state":"sold"') then
    print(("sold %s %s"):format(body:match('"id":"(.-)"'), body:match('"buyer":"(.-)"')))
  elseif body:find('"state":"reserved"') then
    reserved = reserved + 1
    if reserved == 100 then
      print("100 reserved")
    end
  end
end
