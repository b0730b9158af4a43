local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local kinds = require "spec.support.kinds"
local model = require "spec.support.model"
local redlatch = require "redlatch"
local wait = require "spec.support.wait"

local outcome = model.outcome

describe("random operations", function()
  local rig = fixture()

  -- Four owners, two on each of two clients. Owners of different clients share a name, which must not join them.
  local function owners()
    local clients, list = { rig.client(), rig.client() }, {}
    for i = 1, 4 do
      list[i] = { id = i, client = clients[i % 2 + 1], as = { owner = i <= 2 and "first" or "second" } }
    end
    return list
  end

  local function take(lock, options, expected, random)
    if random.chance(0.5) then
      local hold, _, code = lock:try(options)
      expect.equal(expected, code)
      return hold
    end
    local hold, _, code = lock:acquire { owner = options.owner, wait = 0 }
    expect.equal(expected == "busy" and "timeout" or expected, code)
    return hold
  end

  for _, kind in ipairs(kinds.ids { reentrant = true, exclusive = true, compound = false }) do
    model.check("on a " .. kind .. " lock match a stack of holds", function(random, note)
      local everyone, holder, holds, token = owners(), nil, {}, 100000000000000
      rig.server:call("SET", "redisson_lock_token:{job}", "100000000000000") -- ahead of the clock
      local function lock(owner)
        return kinds.open((owner or random.pick(everyone)).client, kind, "job")
      end

      local function acquire()
        local owner = random.pick(everyone)
        note("acquire", owner.id)
        local hold = take(lock(owner), owner.as, holder and holder ~= owner and "busy" or nil, random)
        if hold then
          token = token + (holder and 0 or 1)
          holder, holds[#holds + 1] = owner, hold
          expect.equal(kind == "fenced" and token or nil, hold:token())
        end
      end

      local function release()
        local owner = random.pick(everyone)
        note("release", owner.id)
        expect.equal(owner == holder or "not_owner", outcome(lock(owner):release(owner.as)))
        if owner == holder then
          expect.equal(false, table.remove(holds):valid())
        end
      end

      local function release_any_hold()
        if holder then
          local depth = random.integer(1, #holds)
          note("release the hold at depth", depth)
          local hold = table.remove(holds, depth)
          expect.equal(true, hold:release())
          expect.equal("not_owner", outcome(hold:release()))
        end
      end

      local function force()
        note "force"
        expect.equal(holder ~= nil, lock():force_release())
        while holds[1] do
          expect.equal("lost", outcome(holds[#holds]:call("INCR", "stale")))
          expect.equal("lost", outcome(table.remove(holds):release()))
        end
      end

      return { { 8, acquire }, { 6, release }, { 2, release_any_hold }, { 1, force } }, function()
        holder = holds[1] and holder
        expect.equal(holder ~= nil, lock():is_locked())
        for _, owner in ipairs(everyone) do
          expect.equal(owner == holder and #holds or 0, lock(owner):hold_count(owner.as))
        end
      end
    end)
  end

  model.check("on a read-write lock match counts per owner and side", function(random, note)
    local everyone, counts = owners(), { read = { 0, 0, 0, 0 }, write = { 0, 0, 0, 0 } }
    local function held(side, except)
      for id, count in ipairs(counts[side]) do
        if count > 0 and id ~= except then
          return true
        end
      end
      return false
    end

    local function refusal(side, id)
      if side == "write" and counts.read[id] > 0 and counts.write[id] == 0 then
        return "deadlock"
      end
      return (held("write", id) or side == "write" and held("read", id)) and "busy" or nil
    end

    local function acquire()
      local owner, side = random.pick(everyone), random.pick { "read", "write", "write" }
      note("acquire", side, owner.id)
      if take(kinds.open(owner.client, side, "doc"), owner.as, refusal(side, owner.id), random) then
        counts[side][owner.id] = counts[side][owner.id] + 1
      end
    end

    local function release()
      local owner, side = random.pick(everyone), random.pick { "read", "write" }
      local count = counts[side][owner.id]
      note("release", side, owner.id)
      expect.equal(count > 0 or "not_owner", outcome(kinds.open(owner.client, side, "doc"):release(owner.as)))
      counts[side][owner.id] = math.max(0, count - 1)
    end

    return { { 1, acquire }, { 2, release } }, function()
      for side, its_counts in pairs(counts) do
        expect.equal(held(side), kinds.open(everyone[1].client, side, "doc"):is_locked())
        for id, owner in ipairs(everyone) do
          expect.equal(its_counts[id], kinds.open(owner.client, side, "doc"):hold_count(owner.as))
        end
      end
    end
  end)

  -- The model of a group: each slot is free or belongs to one hold. `attempt` returns a new hold and its slots.
  local function check_group(title, build)
    model.check(title, function(random, note)
      local taken, holds = {}, {}
      local slots, attempt = build(random, note, taken)

      local function acquire()
        local hold, its_slots = attempt()
        if hold then
          holds[#holds + 1] = hold
          for _, slot in ipairs(its_slots) do
            taken[slot] = hold
          end
        end
      end

      local function release()
        if holds[1] then
          local index = random.integer(1, #holds)
          local hold = table.remove(holds, index)
          note("release", index)
          expect.equal(true, hold:release())
          for _, slot in ipairs(slots) do
            taken[slot] = taken[slot] ~= hold and taken[slot] or nil
          end
        end
      end

      return { { 1, acquire }, { 1, release } }, function()
        for i, slot in ipairs(slots) do
          wait.for_(function()
            return slot:is_locked() == (taken[slot] ~= nil)
          end, 5, "member " .. i .. " to match the model")
        end
      end
    end)
  end

  check_group("on multi locks match all or none", function(random, note, taken)
    local clients, slots = { rig.client(), rig.client { url = rig.start_server().url } }, {}
    for i, kind in ipairs { "plain", "fair", "write", "fenced", "plain" } do
      slots[i] = kinds.open(clients[i % 2 + 1], kind, "member" .. i)
    end
    return slots,
      function()
        local members, refusal, first, stride = {}, nil, random.integer(1, 5), random.integer(1, 4)
        for i = 1, random.integer(1, 3) do
          members[i] = slots[(first + i * stride) % 5 + 1]
          refusal = refusal or taken[members[i]] and "busy"
        end
        note("acquire", #members, "members after", first, "by", stride)
        return take(redlatch.multi_lock(members), { owner = {} }, refusal, random), members
      end
  end)

  check_group("on a red lock match a majority", function(random, note, taken)
    local slots = {}
    for i, server in ipairs(rig.servers(3)) do
      slots[i] = rig.client({ url = server.url }):lock "job"
    end
    return slots,
      function()
        local free, index = {}, random.integer(1, 6)
        note("acquire", slots[index] and index or "the red lock")
        if slots[index] then
          return take(slots[index], { owner = {} }, taken[slots[index]] and "busy", random), { slots[index] }
        end
        for _, slot in ipairs(slots) do
          free[#free + 1] = not taken[slot] and slot or nil
        end
        return take(redlatch.red_lock(slots), { owner = {} }, #free < 2 and "busy" or nil, random), free
      end
  end)
end)
