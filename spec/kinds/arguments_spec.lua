local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local kinds = require "spec.support.kinds"
local redlatch = require "redlatch"

local NOT_COUNTS = { 1.5, -1, 0 / 0, math.huge, 2 ^ 31, "two", true }

describe("bad input", function()
  local rig = fixture()
  local client

  before_each(function()
    client = rig.client()
  end)

  local function refused(text, fn, ...)
    local arguments = { ... }
    local message = expect.raises(text, function()
      fn((table.unpack or unpack)(arguments))
    end)
    expect.contains("arguments_spec.lua:", message)
    assert.same({}, rig.server:keys())
  end

  for _, maker in ipairs { "multi_lock", "red_lock" } do
    describe("to " .. maker .. " raises for", function()
      local make = redlatch[maker]

      it("a missing or empty list", function()
        refused("locks", make)
        refused("locks", make, {})
        refused("locks", make, client:lock "x")
      end)

      it("a repeated member, by the same handle or another", function()
        local x, text = client:lock "x", maker == "red_lock" and "server" or "repeats"
        refused(text, make, { x, x })
        refused(text, make, { x, client:lock "x" })
      end)

      it("a member that is not a lock", function()
        for _, member in ipairs { "y", client, client:semaphore "y", client:rwlock "y", client:latch "y" } do
          refused("lock", make, { client:lock "x", member })
        end
      end)

      it("more than 64 members", function()
        local locks = {}
        for i = 1, 65 do
          locks[i] = client:lock("x" .. i)
        end
        refused("64", make, locks)
      end)
    end)
  end

  it("raises for a multi lock that could only wait for itself", function()
    refused("repeats", redlatch.multi_lock, { client:lock "x", rig.client():lock "x" })
  end)

  for kind, methods in pairs { permits = { "init", "resize", "try", "acquire" }, latch = { "init" } } do
    for _, method in ipairs(methods) do
      it(("raises for a count that is not whole, or is negative (%s, %s)"):format(kind, method), function()
        local handle = kinds.open(client, kind, "x")
        for _, count in ipairs(NOT_COUNTS) do
          refused(type(count) == "number" and "count" or type(count), handle[method], handle, count)
        end
      end)
    end
  end

  it("raises for more than 10,000 expirable permits at once", function()
    local seats = client:expirable_semaphore "seats"
    refused("10000", seats.try, seats, 10001)
  end)

  it("raises for what cannot be a permit id", function()
    local seats = client:expirable_semaphore "seats"
    refused("id", seats.release, seats)
    for _, id in ipairs { 1, true, {}, { 1 } } do
      refused("id", seats.release, seats, id)
    end
  end)

  it("refuses text that is no permit's id, which may have come from a user", function()
    local seats = client:expirable_semaphore "seats"
    seats:init(1)
    local id = assert(seats:try()):ids()[1]
    for _, text in ipairs { "1234", "", ("z"):rep(32), id .. "00", id:sub(2) } do
      expect.failure("not_owner", seats:release(text))
    end
    assert.equal(0, seats:available())
  end)

  for _, kind in ipairs(kinds.ids { compound = false }) do
    it("raises for a bad name or option (" .. kind .. ")", function()
      local maker = kinds.get(kind).maker
      refused("name", client[maker], client)
      refused("name", client[maker], client, "")
      refused("name", client[maker], client, ("x"):rep(4097))
      refused(kind == "room" and "extra argument" or "leese", client[maker], client, "x", { leese = 5 })
    end)
  end

  for _, kind in ipairs(kinds.ids { hold = true, compound = false }) do
    it("raises for a wait given to try (" .. kind .. ")", function()
      local handle = kinds.open(client, kind, "x")
      refused("acquire", handle.try, handle, { wait = 1 })
    end)
  end

  for _, kind in ipairs { "fair", "read", "write", "permits", "latch" } do
    it("reports a key of another type, and leaves it alone (" .. kind .. ")", function()
      local handle = kinds.open(client, kind, "x")
      rig.server:call("RPUSH", "x", "theirs")
      expect.failure("redis", (handle.try or handle.count_down)(handle))
      expect.failure("redis", (handle.acquire or handle.await)(handle, { wait = 5 }))
      assert.same({ "theirs" }, rig.server:call("LRANGE", "x", 0, -1))
      assert.equal(-1, rig.server:call("PTTL", "x"))
      assert.same({}, rig.server:call("KEYS", "redisson*"))
    end)

    it("takes any bytes as a name (" .. kind .. ")", function()
      for _, name in ipairs { "a\0b", "%s%n", "a{b", "a{}b", "{a}b", "\255\r\n" } do
        local handle = kinds.open(client, kind, name)
        assert(not handle.init or handle:init(1))
        assert(not handle.try or handle:try())
        assert.equal(1, rig.server:call("EXISTS", name))
      end
    end)
  end
end)
