-- A program written against the releases, 7bf9f80 and 06c55d2, which uses their whole API.
-- It must keep running as it is: do not adapt it.
--
--   program.lua URL URL URL DEAD_URL   three empty servers, and an address where nothing listens
local redlatch = require "redlatch"

local first_url, second_url, third_url, dead_url = ...

local function is(expected, actual, message)
  if actual ~= expected then
    error(("expected %s, got %s (%s)"):format(tostring(expected), tostring(actual), tostring(message)), 2)
  end
end

local function fails(expected, result, message, code)
  if result ~= nil or type(message) ~= "string" or code ~= expected then
    error(("expected %s, got %s, %s, %s"):format(expected, tostring(result), tostring(message), tostring(code)), 2)
  end
end

local function within(low, high, actual)
  if actual < low or actual > high then
    error(("expected %s to %s, got %s"):format(low, high, actual), 2)
  end
end

local client = assert(redlatch.new {
  url = first_url,
  db = 1,
  prefix = "app:",
  io_timeout = 20,
  replicas = 0,
  max_pending = 1000,
  wait = 20,
  lease = 60,
  renew = true,
  max_hold = 600,
})
local rival = assert(redlatch.new { url = first_url .. "/1", prefix = "app:", io_timeout = 20 })

do -- The module and the client
  local before = redlatch.now()
  is(true, redlatch.sleep(0.01))
  within(0.009, 60, redlatch.now() - before)
  is("OK", client:call("SET", "plain", 41))
  is(42, client:call("INCR", "plain"))
  is("42", rival:call("MGET", "plain", "absent")[1])
  is(redlatch.null, client:call("GET", "absent"))
  is("42!", client:script "return redis.call('GET', KEYS[1]) .. ARGV[1]"({ "plain" }, { "!" }))
  fails("redis", client:call("LPUSH", "plain", 1))
  is(false, (pcall(client.call, client, "BLPOP", "list", 0)))
  is(false, (pcall(client.lock, client, "job", { leese = 1 })))
  local findings = {}
  for _, finding in ipairs(assert(client:check())) do
    findings[finding.code] = type(finding.message) .. " " .. type(finding.server)
  end
  is("string string", findings.persistence)
end

do -- Ways to name a server. Making a client does no I/O.
  local address = first_url:match "//(.*)"
  local tls = { ca_file = "/absent", cert_file = "/absent", key_file = "/absent", server_name = "db", verify = true }
  is(true, assert(redlatch.new(address)):close())
  is(true, assert(redlatch.new "unix:///absent/redis.sock?db=2"):close())
  is(true, assert(redlatch.new { cluster = { address }, tls = true }):close())
  is(true, assert(redlatch.new { sentinel = { master = "main", username = "u", password = "p", address } }):close())
  fails("tls", assert(redlatch.new { url = "rediss://" .. address, tls = tls }):call "PING")
  fails("config", redlatch.new "http://localhost")
  is("OK", client:call("ACL", "SETUSER", "shop", "on", ">secret", "~*", "&*", "+@all"))
  is("shop", assert(redlatch.new { url = first_url, username = "shop", password = "secret" }):call("ACL", "WHOAMI"))
  is("shop", assert(redlatch.new("redis://shop:secret@" .. address)):call("ACL", "WHOAMI"))
  fails("auth", assert(redlatch.new("redis://shop:wrong@" .. address)):call "PING")
end

do -- A lock and its holds
  local lock, theirs = client:lock("job", { lease = 50 }), rival:lock "job"
  local hold = assert(lock:acquire(5))
  is(1, client:call("EXISTS", "app:job"))
  is(true, hold:valid())
  within(25, 50, hold:remaining())
  is(nil, hold:token())
  is(true, hold:extend(100))
  is(true, theirs:is_locked())
  local seen = assert(theirs:inspect())
  is("string", type(seen.holders[1]))
  is(0, seen.waiters)
  within(50, 100, seen.remaining)
  fails("busy", theirs:try())
  fails("timeout", theirs:acquire { wait = 0.02 })
  fails("timeout", hold:await_lost(0))
  fails("not_owner", theirs:release())
  fails("busy", lock:try { owner = "another" })
  assert(lock:try())
  is(2, lock:hold_count())
  is(0, lock:hold_count { owner = "another" })
  is(true, lock:release())
  is("OK", hold:call("SET", "guarded", 1))
  is(3, hold:script "return redis.call('INCRBY', KEYS[1], ARGV[1])"({ "guarded" }, { 2 }))
  is(hold, hold:detach())
  is(true, hold:release())
  fails("not_owner", hold:release())

  local ok, sum = lock:with({ wait = 5 }, function(its_hold, a, b)
    return its_hold:valid() and a + b
  end, 1, 2)
  is(true, ok)
  is(3, sum)
  local kept, _, code = lock:with(function(its_hold)
    is(true, theirs:force_release())
    fails("lost", its_hold:call("SET", "guarded", 0))
    is(true, its_hold:await_lost(5))
  end)
  is(false, kept)
  is("lost", code)

  if _VERSION >= "Lua 5.4" then
    assert(load "local hold <close> = assert((...):try())")(lock)
    is(false, theirs:is_locked())
  end
end

do -- The other locks
  local fenced = client:lock("fenced", { fenced = true, poll = true, reentrant = false })
  local token = assert(fenced:try()):token()
  fails("deadlock", fenced:try())
  is(true, fenced:release() and assert(fenced:try()):token() > token)

  local fair = assert(client:fair_lock("fair", { reentrant = false }):try { owner = "me" })
  fails("busy", rival:fair_lock("fair"):try())
  is(true, fair:release())

  local both = client:rwlock("doc", { lease = 40 })
  local writing, reading = assert(both:writer():try()), assert(both:reader({ lease = 30 }):try())
  fails("busy", rival:rwlock("doc"):reader():try())
  is(true, writing:release())
  is(true, assert(rival:rwlock("doc"):reader():try()):release())
  fails("deadlock", both:writer():try())
  is(true, reading:release())

  local multi = redlatch.multi_lock({ client:lock "a", client:fair_lock "b" }, { lease = 40 })
  local hold = assert(multi:try())
  fails("busy", rival:fair_lock("b"):try())
  is(2, #assert(multi:inspect()).members)
  is(true, hold:release())

  local members = { client:lock "red" }
  for i, url in ipairs { second_url, third_url } do
    members[i + 1] = assert(redlatch.new { url = url, io_timeout = 20 }):lock "red"
  end
  hold = assert(redlatch.red_lock(members, { lease = 40 }):acquire(20))
  fails("config", hold:call "PING")
  is(true, hold:release())
end

do -- Both semaphores, and the latch
  local seats = client:semaphore("seats", { wait = 5 })
  is(true, seats:init(3))
  is(false, seats:init(9))
  is(true, seats:try())
  is(true, seats:acquire(2, { wait = 1 }))
  fails("busy", seats:try(1))
  is(true, seats:release(2))
  is(1, seats:add(-1))
  is(1, seats:available())
  is(1, seats:drain())
  is(true, seats:delete())

  local permits = client:expirable_semaphore("permits", { lease = 40 })
  is(true, permits:init(3))
  local ids = assert(permits:acquire(2, { renew = false })):ids()
  is(2, #ids)
  is(32, #ids[1]:match "^%x+$")
  fails("busy", permits:try(2))
  is(true, permits:resize(4))
  is(4, permits:capacity())
  is(
    true,
    permits:with(2, { wait = 1 }, function()
      is(0, permits:available())
    end)
  )
  is(true, rival:expirable_semaphore("permits"):release(ids))
  fails("not_owner", permits:release(ids[1]))
  is(true, permits:delete())

  local latch = client:latch("ready", { wait = 5 })
  is(true, latch:init(2))
  is(1, latch:count_down())
  is(1, latch:count())
  fails("timeout", latch:await(0.02))
  is(0, latch:count_down())
  is(true, latch:await())
  is(false, latch:delete())
end

do -- A stock
  local stock = client:stock("sku", { per_buyer = 2, reservation = 300 })
  fails("no_stock", stock:counts())
  is(true, stock:init(3))
  is(4, stock:add(1))
  local order = assert(stock:buy { order = 1, buyer = 1001, count = 2 })
  is("1 1001 2 sold", ("%s %s %d %s"):format(order.id, order.buyer, order.count, order.state))
  is("sold", assert(stock:buy { order = "1", buyer = "1001", count = 2 }).state)
  fails("conflict", stock:buy { order = 1, buyer = 1002 })
  fails("over_limit", stock:buy { order = 2, buyer = 1001 })
  is("sold", assert(stock:confirm(assert(stock:reserve { order = 3, buyer = 1003 }))).state)
  fails("sold_out", stock:reserve { order = 4, buyer = 1004, count = 2 })
  is("cancelled", assert(stock:cancel(1)).state)
  fails("cancelled", stock:confirm(1))
  assert(client:stock("sku", { reservation = 0.001 }):reserve { order = 5 })
  redlatch.sleep(0.01)
  fails("expired", stock:confirm(5))
  fails("no_order", stock:order(6))
  is("expired", assert(stock:order(5)).state)
  local counts, listed = assert(stock:counts()), {}
  is("3 0 1", ("%d %d %d"):format(counts.available, counts.reserved, counts.sold))
  for each in stock:orders() do
    listed[each.id] = each.state
  end
  is("cancelled sold expired", table.concat({ listed["1"], listed["3"], listed["5"] }, " "))
  is(true, stock:delete())
end

do -- Servers that fail
  local dead = assert(redlatch.new { url = dead_url, io_timeout = 0.1 })
  fails("unavailable", dead:lock("job"):try())
  local also_dead = assert(redlatch.new { url = "unix:///absent/redis.sock", io_timeout = 0.1 })
  fails("no_quorum", redlatch.red_lock({ client:lock "few", dead:lock "few", also_dead:lock "few" }):try())
  fails("unreplicated", assert(redlatch.new { url = second_url, replicas = 1, io_timeout = 1 }):lock("job"):try())
  local hasty = assert(redlatch.new { url = third_url, io_timeout = 1 })
  is(true, hasty:semaphore("seats"):init(1))
  is("OK", hasty:call("CLIENT", "PAUSE", 60000, "WRITE"))
  fails("unknown", hasty:semaphore("seats"):add(1))
  is("OK", assert(redlatch.new(third_url)):call("CLIENT", "UNPAUSE"))
end

do -- Statistics, and the end
  local stats = client:stats()
  is("blocking", stats.host)
  is("string", type(stats.wakeups))
  -- The fenced lock and the lost lock.
  is(2, stats.holds + stats.losses)
  is(true, stats.holds >= 1 and stats.losses >= 1)
  is(1, stats.errors.no_stock)
  for _, count in ipairs { stats.grants, stats.refusals, stats.wait_time.count, stats.hold_time.count } do
    within(1, 100, count)
  end
  for _, count in ipairs { stats.pending, stats.renewals, stats.reconnects, stats.hold_time.sum } do
    within(0, 1000, count)
  end
  within(0, stats.wait_time.count, stats.wait_time.buckets[1].count)
  within(0, 1, stats.wait_time.buckets[1].le)
  is(true, client:close())
  is(false, rival:lock("fenced"):is_locked())
  fails("closed", client:call "PING")
end

-- What 06c55d2 added.
client = assert(redlatch.new { url = first_url, db = 2, label = "shop", fail_fast = true, confirm = "grants" })
rival = assert(redlatch.new { url = first_url, db = 2, address_map = { ["db:6379"] = "127.0.0.1:6379" } })

do -- The client, holds and updates
  is("string", type(client:id()))
  is(true, client:configure { username = "shop", password = "secret" })
  local lock = client:lock("job", { takeover = 10, pass = false, fenced = "clock" })
  local hold = assert(lock:try())
  is("held", hold:state())
  is(true, hold:await_valid(5))
  is("OK", hold:commit("SET", "left", 3))
  is("released", hold:state())
  local ok, before = lock:update(5, "left", function(left)
    return left - 1, left
  end)
  is(true, ok)
  is("3", before)
  is("2", client:call("GET", "left"))
end

do -- Jobs
  local ticket = assert(assert(client:lock("handed"):try()):export(60))
  is(true, assert(rival:lock("handed"):resume(ticket)):release())
  fails("lost", rival:lock("handed"):resume(ticket))

  local yearly = client:lock("digest", { every = 365 * 86400, offset = 60 })
  local hold = assert(yearly:try())
  is(60, hold:period() % (365 * 86400))
  is(true, hold:release())
  fails("busy", yearly:try())

  local once = client:once("report", { keep = 300 })
  fails("absent", once:get())
  fails("failed", once:run(5, function() end))
  for _, first in ipairs { true, false } do
    local value, ran = once:run(5, function()
      return "computed"
    end)
    is("computed", value)
    is(first, ran)
  end
  is("computed", once:get())
  is(true, once:forget())
end

do -- The rate limiter
  local limiter = client:rate_limiter("tries", { rate = 3, per = 600 })
  is(true, limiter:try())
  is(true, limiter:acquire(2, { wait = 1 }))
  is(0, limiter:available())
  fails("busy", limiter:try())
  within(500, 601, select(4, limiter:try()))
  is(true, limiter:delete())
end

do -- Rules, refunds, carts and the feed
  local lamps, bulbs = client:stock "{shop}:lamps", client:stock "{shop}:bulbs"
  is(true, lamps:init(5, { per_buyer = 3, reservation = 300, feed = true, opens = 4000000000 }))
  fails("not_open", lamps:buy { order = 1, buyer = 1 })
  is(true, lamps:configure { opens = false })
  is(3, assert(lamps:rules()).per_buyer)
  local order = assert(lamps:reserve { order = 1, buyer = 1, count = 3, data = "gift" })
  is(true, order.changed)
  fails("not_sold", lamps:refund(1))
  within(order.expires_at - 300, order.expires_at, assert(lamps:extend(order, 0.001)).expires_at)
  redlatch.sleep(0.01)
  is("gift", assert(lamps:confirm(1, { late = true })).data)
  fails("sold", lamps:unreserve(1))
  is(1, assert(lamps:refund(1, { keep = 1 })).count)
  is("1", lamps:orders { state = "sold", buyer = 1 }().id)
  local events = assert(lamps:events { after = "0", wait = 1, count = 10 })
  is("5 expired", #events .. " " .. events[3].order.state)
  is(true, lamps:trim(events[2].cursor))
  fails("trimmed", lamps:events { after = events[1].cursor })
  is(3, client:call("XLEN", lamps:feed_key()))

  is(true, bulbs:init(2))
  local cart = redlatch.cart { { lamps, 2 }, { bulbs } }
  is(2, assert(cart:reserve { order = 2, buyer = 2 }).lines[1].count)
  is(true, assert(cart:extend(2, 60)).changed)
  is("cancelled", assert(cart:unreserve(2)).state)
  is("sold", assert(cart:confirm(assert(cart:reserve { order = 3, buyer = 3 }))).state)
  is("sold", assert(cart:buy { order = 4, buyer = 4, data = "x" }).state)
  is(1, select(4, cart:buy { order = 5, buyer = 5 }))
  is("cancelled", assert(cart:cancel(4)).state)
  is("x", assert(cart:order(4)).lines[2].data)
  is(true, lamps:configure { closes = 1000000000 })
  fails("ended", lamps:buy { order = 6, buyer = 6 })
end

print "done"
