local expect = require "spec.support.expect"
local fixture = require "spec.kinds.waiting_room.fixture"
local relays = require "spec.support.relay"
local replication = require "spec.support.replication"

describe("a waiting room", function()
  local rig = fixture()

  local function relayed_room()
    local client, relay = rig.relayed_client { io_timeout = 30 }
    local room = client:waiting_room "room"
    assert(room:init { capacity = 1 } and room:enter "a" and room:extend("a", 300))
    return room, relay
  end

  local function resend(relay)
    relay:hold_request { match = "room", close = true }
  end

  for id, where in pairs { a = "inside", b = "in line" } do
    it("lets no late copy of enter bring back one who was " .. where .. " and has left", function()
      local room, relay = relayed_room()
      resend(relay)
      assert(room:enter(id))
      assert.is_true(room:leave(id))
      local counts = room:counts()
      assert.equal(1, relay:deliver())
      assert.same(counts, room:counts())
    end)
  end

  it("lets no late copy of leave or extend undo a later call", function()
    local room, relay = relayed_room()
    resend(relay)
    assert.is_true(room:leave "a")
    assert(room:enter "a")
    assert.equal(1, relay:deliver())
    resend(relay)
    assert(room:extend("a", 30))
    local visit = assert(room:extend("a", 600))
    assert.equal(1, relay:deliver())
    assert.same(visit, room:check "a")
  end)

  it("says that there was a place when the reply to leave was lost", function()
    local room, relay = relayed_room()
    relay:swallow_reply { match = "leave" }
    assert.is_true(room:leave "a")
    assert.equal(1, relay:stats().fired)
  end)

  it("has replicas confirm an admission and an extension, and not a poll", function()
    local link = relays.start(rig.server.port)
    replication.start_replica(rig.server, link.port)
    replication.await(rig.server, 1)
    local room = rig.client({ replicas = 1, io_timeout = 0.5 }):waiting_room "room"
    assert(rig.client({ replicas = 0 }):waiting_room("room"):init { capacity = 1 })
    link:partition()
    expect.failure("unreplicated", room:enter "a")
    expect.failure("unreplicated", room:enter "a")
    expect.failure("unreplicated", room:extend("a", 60))
    assert.equal(1, assert(room:enter "b").place)
    link:heal()
    assert.equal("inside", assert(rig.client({ replicas = 1, io_timeout = 20 }):waiting_room("room"):enter "a").state)
  end)

  it("takes nobody when memory is full, and lets those inside go on and leave", function()
    local room = rig.client({ io_timeout = 0.3 }):waiting_room "room"
    assert(rig.room:init { capacity = 1, keep = 60 })
    assert.equal("inside 1", rig.places("a", "b"))
    rig.serve_for(30)
    assert.equal("1", rig.places "c")
    rig.serve_for(30)
    assert.equal("1", rig.places "c")
    rig.serve_for(31)
    rig.server:call("CONFIG", "SET", "maxmemory", 1)
    expect.contains("OOM", expect.failure("redis", room:enter "d"))
    assert(rig.room:check "a" and rig.room:extend("a", 60) and rig.room:leave "a" and rig.room:leave "c")
    assert.is_true(rig.room:delete())
  end)

  for _, word in ipairs { "line", "due" } do
    it(("starts its line anew if the key %s is evicted"):format(word), function()
      assert(rig.room:init { capacity = 0 })
      assert.equal("1 2", rig.places("a", "b"))
      rig.server:call("DEL", rig.server:call("KEYS", "room:redlatch:" .. word .. ":*")[1])
      rig.serve_for(60)
      assert.equal("1 2", rig.places("c", "a"))
    end)
  end

  it("gives calls that share a script what they would get one by one #heavy", function()
    assert(rig.room:init { capacity = 3, limit = 100, grace = 600 })
    local loop, outcomes, expected = require("cqueues").new(), {}, {}
    assert(rig.room:enter "first" and rig.room:leave "first")
    for serial = 1, 300 do
      local id = (serial - 1) % 150 + 1
      expected[serial] = id <= 3 and "inside" or id <= 103 and tostring(id - 3) or "full"
      loop:wrap(function()
        local turn = #outcomes + 1
        outcomes[turn] = "asked"
        outcomes[turn] = rig.places((turn - 1) % 150 + 1)
      end)
    end
    local commands = rig.server:commands_during(function()
      assert(loop:loop())
    end)
    assert.same(expected, outcomes)
    expect.between(5, 250, #commands)
  end)
end)
