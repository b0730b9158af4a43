-- Takes that share a script must end as they would one by one.
local cqueues = require "cqueues"
local fixture = require "spec.support.fixture"
local random = require "spec.support.random"

local SUBJECTS = {}

function SUBJECTS.semaphore(client, name, dice)
  local seats = client:semaphore(name)
  return function()
    local roll, count = dice.integer(1, 30), dice.pick { 1, 1, 1, 2, 7 }
    return seats,
      roll == 1 and "release" or roll == 2 and "init" or roll == 3 and "available" or "try",
      roll < 3 and 9 * count or roll > 3 and count or nil
  end
end

function SUBJECTS.limiter(client, name, dice)
  local largest, figures = dice.pick { 1, 4, 70 }, { rate = 60, per = 600 }
  return function()
    if dice.chance(0.03) then
      figures = { rate = dice.integer(20, 200), per = dice.pick { 600, 6000 } }
    end
    local limiter = client:rate_limiter(name, figures)
    if dice.chance(0.03) then
      return limiter, dice.pick { "available", "available", "delete" }
    end
    return limiter, "try", dice.integer(1, largest)
  end
end

function SUBJECTS.count(client, name, dice)
  local count = require("redlatch.resty.limit.count").new(client, dice.integer(1, 100), 600)
  return function()
    return count, dice.chance(0.05) and "uncommit" or "incoming", name, dice.chance(0.8)
  end
end

describe("takes that are ready together", function()
  local rig = fixture()

  -- Returns the results, what is stored, and how many scripts ran.
  local function run(subject, seed, together)
    rig.server:call "FLUSHALL"
    local client, loop, results = rig.client(), cqueues.new(), {}
    local draw = SUBJECTS[subject](client, "name", random.new(seed))
    rig.server:call("CONFIG", "RESETSTAT")
    local calls, started = {}, 0
    for at = 1, 200 do
      calls[at] = { draw() }
    end
    local function make_call()
      started = started + 1
      local at, call = started, calls[started]
      local result, second, code, retry = call[1][call[2]](call[1], (table.unpack or unpack)(call, 3))
      results[at] = { result, code or second, retry and math.floor(retry / 600 + 0.5) }
    end
    for _ = 1, #calls do
      if together then
        loop:wrap(make_call)
      else
        make_call()
      end
    end
    assert(loop:loop())
    local stored = { rig.server:try("GET", "name") or false, rig.server:call("GET", "{name}:value") }
    stored[3] = rig.server:call("ZCARD", "{name}:permits")
    stored[4] = rig.server:call("GET", "resty.limit.count:600000:name")
    client:close()
    return results, stored, tonumber(rig.server:info("cmdstat_evalsha"):match "%d+")
  end

  for _, fault in ipairs { "swallow_reply", "hold_request" } do
    it("count once, and share their records, after " .. fault, function()
      local client, relay = rig.relayed_client { io_timeout = 30 }
      local seats, loop, granted = client:semaphore "seats", cqueues.new(), 0
      assert(seats:init(251) and seats:try())
      relay[fault](relay, { match = "seats", close = true })
      for _ = 1, 300 do
        loop:wrap(function()
          local taken = seats:try()
          granted = granted + (taken and 1 or 0)
        end)
      end
      assert(loop:loop())
      assert(seats:release(1000))
      relay:deliver()
      assert.same({ 1, 250, 1000 }, { relay:stats().fired, granted, seats:available() })
      assert.is_true(#rig.server:keys() < 10)
    end)
  end

  for _, subject in ipairs { "semaphore", "limiter", "count" } do
    it("give the results and the data of the same calls one by one: " .. subject, function()
      local scripts_alone, scripts_together = 0, 0
      for seed = 1, 10 do
        local expected, expected_data, alone = run(subject, seed, false)
        local results, data, together = run(subject, seed, true)
        assert.same(expected, results, "seed " .. seed)
        assert.same(expected_data, data, "seed " .. seed)
        scripts_alone, scripts_together = scripts_alone + alone, scripts_together + together
      end
      assert.is_true(scripts_together < scripts_alone - 20, "hardly any calls shared a script")
    end)
  end
end)
