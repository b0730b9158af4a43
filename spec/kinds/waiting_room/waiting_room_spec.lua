local expect = require "spec.support.expect"
local fixture = require "spec.kinds.waiting_room.fixture"
local wait = require "spec.support.wait"

describe("a waiting room", function()
  local rig = fixture()
  local places = rig.places
  local room

  before_each(function()
    room = rig.room
  end)

  local function room_keys()
    local keys = {}
    for _, key in ipairs(rig.server:keys()) do
      keys[#keys + 1] = not key:find ":request:" and (key:match ":redlatch:([%l_]+)" or key) or nil
    end
    return table.concat(keys, " ")
  end

  it("gives no_room until it is set up, and is set up once", function()
    for _, method in ipairs { "enter", "check", "leave" } do
      expect.contains("init", expect.failure("no_room", room[method](room, "a")))
    end
    expect.failure("no_room", room:extend("a", 1))
    expect.failure("no_room", room:counts())
    expect.failure("no_room", room:rules())
    expect.failure("no_room", room:configure { capacity = 1 })
    assert.is_false(room:delete())
    assert.is_true(room:init { capacity = 2 })
    assert.is_false(room:init { capacity = 9 })
    assert.same({ capacity = 2, stay = 300, grace = 10, keep = 600, limit = 1000000 }, room:rules())
  end)

  it("changes the rules that are given, and puts one back for false", function()
    local rules =
      { capacity = 100000000, rate = 5, opens = 10, closes = 20.5, stay = 1.5, grace = 2, keep = 0, limit = 7 }
    assert(room:init(rules))
    assert.same(rules, room:rules())
    expect.contains("later than opens", expect.failure("config", room:configure { opens = 30, capacity = 1 }))
    expect.failure("config", room:configure { closes = 10 })
    assert.same(rules, room:rules())
    assert.is_true(room:configure { capacity = 0, rate = false, opens = 30, closes = false, stay = false })
    assert.same({ capacity = 0, opens = 30, stay = 300, grace = 2, keep = 0, limit = 7 }, room:rules())
  end)

  it("raises for a mistake, and sends nothing", function()
    for _, case in ipairs {
      { "capacity", "init" },
      { "capacity", "init", { rate = 5 } },
      { "capacity", "init", { capacity = -1 } },
      { "capacity", "configure", { capacity = false } },
      { "capcity", "init", { capcity = 1 } },
      { "rate", "init", { capacity = 1, rate = 0.5 } },
      { "stay", "configure", { stay = 0 } },
      { "later than opens", "init", { capacity = 1, opens = 5, closes = 5 } },
      { "id", "enter" },
      { "id", "enter", "" },
      { "id", "check", ("x"):rep(129) },
      { "id", "leave", 1.5 },
      { "seconds", "extend", "a" },
    } do
      expect.raises(case[1], function()
        room[case[2]](room, case[3])
      end)
    end
    assert.same({}, rig.server:keys())
  end)

  it("leaves a key of other data alone, and is no other kind of object", function()
    rig.server:call("HSET", "room", "state", "theirs")
    expect.contains("no waiting room", expect.failure("redis", room:init { capacity = 1 }))
    expect.failure("redis", room:enter "a")
    expect.failure("redis", room:leave "a")
    expect.failure("redis", room:delete())
    assert.same({ "room" }, rig.server:keys())
    rig.server:call "FLUSHALL"
    assert(room:init { capacity = 1 })
    expect.failure("redis", rig.client():stock("room"):init(1))
    expect.failure("redis", rig.client():lock("room"):try())
    rig.server:call("HSET", "room", "redlatch_room", 2)
    expect.contains("newer", expect.failure("config", room:enter "a"))
  end)

  it("lets in as many as there is room for, in order, each by their own call", function()
    assert(room:init { capacity = 2 })
    assert.equal("inside inside 1 2 3", places("a", "b", "c", "d", "e"))
    assert.equal("3 3 inside", places("e", "e", "a"))
    assert.is_true(room:leave "a")
    assert.is_false(room:leave "a")
    expect.failure("not_inside", room:check "c")
    assert.equal("2 4 inside 1", places("d", "a", "c", "d"))
    assert(room:leave "b" and room:leave "c")
    assert.equal("3 inside 2 inside", places("a", "e", "a", "d"))
    assert.same({ waiting = 1, inside = 2, admitted = 5 }, room:counts())
  end)

  it("takes any bytes, a number or a visit as an id", function()
    assert(room:init { capacity = 1 })
    local visit = assert(room:enter(7))
    assert.same(visit, room:check "7")
    assert.equal("1 2", places("a\0b %d", "a\0c"))
    assert.is_true(room:leave(visit))
  end)

  it("never joins by check, and sends one who leaves the line to its back", function()
    assert(room:init { capacity = 0 })
    expect.failure("not_inside", room:check "z")
    assert.equal("1 2", places("a", "b"))
    assert.is_true(room:leave "a")
    assert.equal("2 1", places("a", "b"))
    assert(room:configure { capacity = 1 })
    assert.equal("2 inside", places("a", "b"))
  end)

  it("ends a stay by itself, unless it is extended, and that visitor joins at the back", function()
    assert(room:init { capacity = 1, stay = 60 })
    expect.between(30, 60, assert(room:enter "a").expires_at - rig.now())
    assert.equal("1", places "b")
    expect.failure("not_inside", room:extend("b", 60))
    expect.between(570, 600, assert(room:extend("a", 600)).expires_at - rig.now())
    expect.between(570, 600, rig.server:call("TTL", rig.server:call("KEYS", "*:inside:*")[1]))
    assert(room:extend("a", 0.001))
    wait.for_(function()
      return not room:check "a"
    end)
    expect.failure("not_inside", room:extend("a", 60))
    assert.equal("2 inside", places("a", "b"))
  end)

  it("lets in no more than the rate, after a burst of one second's worth", function()
    assert(room:init { capacity = 1000, rate = 3 })
    local began = rig.now()
    assert.equal("inside inside inside", places("a", "b", "c"))
    rig.crowd(50)
    expect.between(3, 3 + 3 * (rig.now() - began), room:counts().admitted)
    local before = room:counts().admitted
    rig.be_silent_for(5)
    began = rig.now()
    local visits = rig.crowd(50)
    expect.between(3, 3 + 3 * (rig.now() - began), room:counts().admitted - before)
    assert.near(visits[50].place / 3, visits[50].eta, 0.01)
  end)

  it("passes over one who is late, keeps their place for a while, and counts it against the limit", function()
    assert(room:init { capacity = 0, grace = 100, limit = 3 })
    assert.equal("1 2 3 full", places("a", "b", "c", "d"))
    rig.serve_for(60)
    assert.equal("3", places "c")
    rig.serve_for(60)
    assert.equal("1 full", places("c", "d"))
    assert.equal(1, room:counts().waiting)
    assert.equal("1 2", places("b", "c"))
    rig.serve_for(50)
    assert.equal("1 2", places("b", "c"))
    rig.serve_for(600)
    assert.equal("1 2 3", places("b", "c", "a"))
  end)

  it("frees the place of one who was passed over when they leave", function()
    assert(room:init { capacity = 0 })
    assert.equal("1 2", places("a", "b"))
    rig.serve_for(60)
    assert.equal("1", places "b")
    assert.is_true(room:leave "a")
    assert.equal("2", places "a")
  end)

  it("clears away any number of those who have gone, in slices, for the first who asks", function()
    assert(room:init { capacity = 0 })
    rig.crowd(500)
    assert(room:configure { capacity = 1 })
    rig.serve_for(60)
    local commands = rig.server:commands_during(function()
      assert.equal("inside", places "late")
    end)
    expect.between(10, 25, #commands)
    assert.same({ waiting = 0, inside = 1, admitted = 1 }, room:counts())
  end)

  it("counts no lateness in a silence, and then has one visitor ask each second", function()
    assert(room:init { capacity = 0, grace = 60 })
    expect.between(24, 30, rig.crowd(800)[800].retry_after)
    rig.be_silent_for(300)
    assert.equal(800, room:counts().waiting)
    local visit = assert(room:enter(800))
    assert.equal(800, visit.place)
    expect.between(0.8, 1, visit.retry_after)
  end)

  it("advises asking in about a second at the front, and in up to 30 far back, with jitter", function()
    assert(room:init { capacity = 0, grace = 600 })
    local visits, seen, distinct = rig.crowd(850), {}, 0
    expect.between(0.8, 1, visits[1].retry_after)
    for id = 750, 850 do
      local retry_after = visits[id].retry_after
      distinct, seen[retry_after] = distinct + (seen[retry_after] and 0 or 1), true
      expect.between(1, 30, retry_after)
      assert.is_nil(visits[id].eta)
    end
    expect.between(4, 101, distinct)
  end)

  it("shows no place before it opens, and puts the early in an order that no second try changes", function()
    assert(room:init { capacity = 0, opens = rig.now() + 3600, grace = 600 })
    local visit = rig.crowd(40)[1]
    assert.same({ id = "1", state = "early", retry_after = visit.retry_after }, visit)
    expect.between(24, 30, visit.retry_after)
    local line = rig.server:call("KEYS", "*:line:*")[1]
    local drawn = rig.server:call("ZRANGE", line, 0, -1)
    assert(room:leave(drawn[40]) and room:enter(drawn[40]) and room:configure { opens = 1 })
    assert.equal("41", places "after")
    local in_order_of_arrival = 0
    for place, id in ipairs(drawn) do
      assert.equal(place, room:enter(id).place)
      in_order_of_arrival = in_order_of_arrival + (tonumber(id) == place and 1 or 0)
    end
    expect.between(0, 12, in_order_of_arrival)

    assert(room:delete() and room:init { capacity = 0, opens = rig.now() + 3600 })
    rig.crowd(40)
    assert.not_same(drawn, rig.server:call("ZRANGE", line, 0, -1))
  end)

  it("draws behind those who are in line when the opening is moved on", function()
    assert(room:init { capacity = 0, grace = 600 })
    assert.equal("1", places "first")
    assert(room:configure { opens = rig.now() + 3600 })
    rig.crowd(20)
    assert(room:configure { opens = false })
    assert.equal("1 22", places("first", "last"))
  end)

  it("draws anew for the next sale", function()
    assert(room:init { capacity = 0 })
    local function sale()
      assert(room:configure { opens = rig.now() + 3600 })
      rig.crowd(20)
      local drawn = rig.server:call("ZRANGE", rig.server:call("KEYS", "*:line:*")[1], 0, -1)
      assert(room:configure { opens = 1 } and room:enter "after" and room:leave "after")
      for _, id in ipairs(drawn) do
        assert(room:leave(id))
      end
      return drawn
    end
    assert.not_same(sale(), sale())
  end)

  it("gives ended to all but those inside once it has closed", function()
    assert(room:init { capacity = 1 })
    assert.equal("inside 1", places("a", "b"))
    assert(room:configure { closes = 1 })
    assert.equal("inside ended ended", places("a", "b", "c"))
    assert(room:check "a" and room:extend("a", 5))
    assert.same({ waiting = 0, inside = 1, admitted = 1 }, room:counts())
  end)

  it("has its line expire as one and keeps its rules, and leaves nothing when deleted", function()
    assert(room:init { capacity = 1 })
    assert.equal("inside 1", places("a", "b"))
    rig.serve_for(60)
    assert.equal("1", places "c")
    assert.equal("room due inside line passed passed_until", room_keys())
    for _, key in ipairs(rig.server:call("KEYS", "room:redlatch:[dlp]*")) do
      expect.between(600, 650, rig.server:call("TTL", key))
    end
    expect.between(250, 300, rig.server:call("TTL", rig.server:call("KEYS", "*:inside:*")[1]))
    assert.equal(-1, rig.server:call("TTL", "room"))
    assert.is_true(room:delete())
    assert.equal("", room_keys())
  end)
end)
