-- luacheck: read globals redlatch say hear
local fixture = require "spec.support.fixture"
local kinds = require "spec.support.kinds"
local wait = require "spec.support.wait"

local IDS, CROWD = { "plain", "polling", "fair", "write", "read", "semaphore", "permits" }, 5

local function crowd_waits(url, ids, count)
  local client, loop = assert(redlatch.new { url = url, label = "crowd" }), require("cqueues").new()
  for _ = 1, count do
    for _, id in ipairs(ids) do
      loop:wrap(function()
        require("spec.support.kinds").open(client, id, id):acquire { wait = 60 }
      end)
    end
    loop:wrap(function()
      client:lock("{updated}:lock"):update(60, "updated", tostring)
    end)
  end
  assert(loop:loop())
end

describe("the waiters of an inspection", function()
  local rig = fixture()

  local function await_waiters(handle, count)
    local report
    local found = pcall(wait.for_, function()
      report = assert(handle:inspect())
      return report.waiters == count
    end, 10)
    assert(found, ("%s has %d waiters, not %d"):format(tostring(handle), report.waiters, count))
    return report
  end

  it("are the callers of every live client, on every kind", function()
    local client = rig.client()
    local handles = { client:lock "{updated}:lock" }
    assert(handles[1]:try())
    for _, id in ipairs(IDS) do
      table.insert(handles, kinds.open(client, id, id))
      if kinds.get(id).lock then
        assert(kinds.open(client, kinds.get(id).rival or id, id):try())
      end
    end

    local doomed = rig.peer(crowd_waits, IDS, CROWD)
    rig.peer(crowd_waits, IDS, CROWD)
    for _, handle in ipairs(handles) do
      assert.equal("crowd", select(2, next(await_waiters(handle, 2 * CROWD).clients)).label)
    end
    assert.equal(0, assert(kinds.open(client, "write", "read"):inspect()).waiters)
    doomed:signal "KILL"
    for _, handle in ipairs(handles) do
      await_waiters(handle, CROWD)
    end
  end)

  it("include the inspecting client's own at once, and once only", function()
    local cqueues, seats = require "cqueues", rig.client():semaphore "seats"
    local loop = cqueues.new()
    for _ = 1, CROWD do
      loop:wrap(function()
        assert(seats:acquire { wait = 30 })
      end)
    end
    loop:wrap(function()
      for _ = 1, 1000 do
        if #rig.server:call("KEYS", "*census*") == 0 then
          cqueues.sleep(0.02)
        end
      end
      assert.equal(CROWD, assert(seats:inspect()).waiters)
      assert.equal(CROWD, assert(rig.client():semaphore("seats"):inspect()).waiters)
      assert(seats:release(CROWD))
    end)
    assert(loop:loop())
    await_waiters(rig.client():semaphore "seats", 0)
  end)
end)
