local cjson = require "cjson"
local escape = require("socket.url").escape
local expect = require "spec.support.expect"
local process = require "spec.support.process"
local shop = require "spec.examples.shop"
local site = require "spec.hosts.site"
local wait = require "spec.support.wait"

describe("the shop #nginx", function()
  local web, server

  local function open(options)
    server = shop.redis(options)
    shop.let_in(server)
    web = site.start("event", shop.site(server))
  end

  local function ask(path, form, visitor)
    local body, status, headers = shop.request(web, path, form, visitor)
    assert.equal("application/json", headers["content-type"])
    return cjson.decode(body), status, headers
  end

  -- The status, with the order's state or the error code.
  local function outcome(...)
    local answer, status = ask(...)
    assert.is_true(status == 200 or answer.message:find("^%u.* .*%.$") ~= nil)
    return ("%d %s"):format(status, answer.state or answer.error)
  end

  local function callback(order)
    return ("order=%s&secret=%s"):format(order, escape(shop.SECRET))
  end

  after_each(site.stop)

  it("reserves a cart, and cancels it or takes payment, each once however often it is asked", function()
    open()
    for _, step in ipairs {
      { "/reserve", "a", "reserved", "298 2 0, 297 3 0" },
      { "/cancel", "a", "cancelled", "300 0 0, 300 0 0" },
      { "/reserve", "b", "reserved", "298 2 0, 297 3 0" },
      { "/pay", "b", "sold", "298 0 2, 297 0 3" },
    } do
      for _ = 1, 2 do
        assert.equal("200 " .. step[3], outcome(step[1], "buyer=u&lamp=2&bulb=3&order=" .. step[2]))
      end
      local order = ask("/order?order=" .. step[2])
      assert.same({ "u", step[3], { lamp = 2, bulb = 3 } }, { order.buyer, order.state, order.items })
      assert.equal(step[4], shop.counts(server))
    end
    assert.equal("409 cancelled", outcome("/pay", "order=a"))
    assert.equal("409 sold", outcome("/cancel", "order=b"))
  end)

  it("takes orders only from those whom the line has let in, and knows them by a cookie", function()
    open()
    shop.with_stocks(server, function(_, _, _, room)
      return room:configure { capacity = 1 }
    end)
    local visit, _, headers = ask("/enter", "", "not one of ours")
    assert.same({ "waiting", 1 }, { visit.state, visit.place })
    assert.equal(visit.id, headers["set-cookie"]:match("^visitor=(%x+);"))
    assert.equal("403 not_inside", outcome("/reserve", "order=a&buyer=u&lamp=1", visit.id))
    assert.is_true(ask("/leave", "").left)
    assert.equal("200 inside", outcome("/enter", "", visit.id))
    assert.equal("200 reserved", outcome("/reserve", "order=a&buyer=u&lamp=1", visit.id))
  end)

  it("sells each seat once", function()
    open()
    assert.equal("200 reserved", outcome("/reserve", "order=a&buyer=u&seat=A1&seat=B2&lamp=1"))
    assert.equal("409 taken", outcome("/reserve", "order=b&buyer=other&seat=B2"))
    assert.equal("400 no_unit", outcome("/reserve", "order=b&buyer=other&seat=Z9"))
    assert.equal("200 sold", outcome("/pay", "order=a"))
    local seats = ask("/status").seats
    assert.same({ "sold", "sold", "free" }, { seats.A1, seats.B2, seats.A2 })
  end)

  it("gives lamps that come back to the wait list", function()
    open()
    shop.with_stocks(server, function(lamps)
      return lamps:add(-299)
    end)
    ask("/reserve", "order=a&buyer=u&lamp=1")
    assert.equal(1, ask("/reserve", "order=b&buyer=other&lamp=1").place)
    assert.equal("409 waiting", outcome("/pay", "order=b"))
    ask("/cancel", "order=a")
    assert.equal("200 waiting", outcome("/reserve", "order=c&buyer=third&lamp=1"))
    assert.equal("200 cancelled", outcome("/cancel", "order=c"))
    assert.equal("200 sold", outcome("/pay", "order=b"))
  end)

  it("gives each refusal a sentence, with the product at fault", function()
    open()
    ask("/reserve", "order=a&buyer=u&bulb=4")
    assert.equal("409 conflict", outcome("/reserve", "order=a&buyer=other&bulb=4"))
    expect.contains("limit for spare bulbs is 4", ask("/reserve", "order=z&buyer=u&lamp=1&bulb=1").message)
    expect.contains("limit for desk lamps is 2", ask("/reserve", "order=z&buyer=u&lamp=101").message)
    assert.equal("404 no_order", outcome("/pay", "order=z"))
    assert.equal("405 bad_method", outcome("/pay?order=a"))
    shop.with_stocks(server, function(lamps, bulbs)
      return lamps:add(-300) and bulbs:configure { opens = false, closes = 1 }
    end)
    expect.contains("not enough desk lamps", ask("/reserve", "order=z&buyer=other&lamp=1&seat=A1").message)
    assert.equal("409 ended", outcome("/reserve", "order=z&buyer=other&bulb=1"))
    assert.equal("200 sold", outcome("/pay", "order=a"))
  end)

  it("takes no order before it opens, and slows down a buyer who keeps trying", function()
    open { delay = 3600 }
    local tries = 0
    local headers = wait.for_(function()
      local answer, status, its_headers = ask("/reserve", "order=a&buyer=eager&lamp=1")
      tries = tries + 1
      assert.equal(status == 429 and "busy" or "not_open", answer.error)
      return status == 429 and its_headers
    end)
    expect.between(11, 30, tries)
    expect.between(1, 11, tonumber(headers["retry-after"]))
    assert.equal("409 not_open", outcome("/reserve", "order=b&buyer=other&lamp=1"))
  end)

  it("sells for a payment that comes late and twice at once", function()
    open()
    ask("/reserve", "order=a&buyer=u&lamp=2")
    shop.lapse(server, "a")
    assert.equal("403 forbidden", outcome("/paid", "order=a&secret=guess"))
    assert.equal("300 0 0, 300 0 0", shop.counts(server))
    for _, request in ipairs { web:send("/paid", callback("a")), web:send("/paid", callback("a")) } do
      assert.equal("sold", cjson.decode((request:receive())).state)
    end
    assert.equal("298 0 2, 300 0 0", shop.counts(server))
  end)

  it("returns a late payment that it cannot honour, and does not sell for it later", function()
    open()
    ask("/reserve", "order=a&buyer=u&lamp=2")
    shop.lapse(server, "a")
    ask("/reserve", "order=b&buyer=u&lamp=2")
    assert.equal("200 returned", outcome("/paid", callback("a")))
    ask("/cancel", "order=b")
    assert.equal("200 returned", outcome("/paid", callback("a")))
    assert.equal("200 returned", outcome("/paid", callback("b")))
    assert.equal("200 returned", outcome("/order?order=a"))
    assert.equal("300 0 0, 300 0 0", shop.counts(server))
  end)

  it("answers bad input with 400 and the cause, and stores nothing", function()
    open()
    local changes = server:info("rdb_changes_since_last_save")
    for form, cause in pairs {
      [""] = "order id",
      ["order=+&buyer=u&lamp=1"] = "order id",
      ["order&buyer=u"] = "order id",
      ["order=a&order=b&buyer=u"] = "order id",
      ["buyer=u&order=" .. ("x"):rep(129)] = "order id",
      ["order=a&lamp=1"] = "name",
      ["order=a&buyer=+%C2%A0&lamp=1"] = "name",
      ["order=a&buyer=%ff"] = "name",
      ["order=a&buyer=u"] = "at least one",
      ["order=a&buyer=u&lamp=0&bulb="] = "at least one",
      ["order=a&buyer=u&lamp=-1"] = "lamps",
      ["order=a&buyer=u&lamp=1&bulb=1.5"] = "bulbs",
      ["order=a&buyer=u&lamp=nan"] = "lamps",
      ["order=a&buyer=u&lamp=99999999999"] = "lamps",
      ["order=a&buyer=u&lamp=1&lamp=1"] = "lamps",
      ["order=a&buyer=u&seat=A1&seat=A1"] = "seat once",
      ["order=a&buyer=u&seat"] = "seat once",
    } do
      local answer, status = ask("/reserve", form)
      assert.same({ form, 400, cause }, { form, status, answer.message:match(cause) })
    end
    for _, request in ipairs { { "/pay", "" }, { "/cancel", "" }, { "/order?order=" }, { "/paid", callback("") } } do
      assert.equal("400 bad_request", outcome(request[1], request[2]))
    end
    assert.equal(changes, server:info("rdb_changes_since_last_save"))
  end)

  it("starts while Redis is down, without naming it to buyers, and goes on where the sale was", function()
    open()
    ask("/reserve", "order=a&buyer=u&lamp=2")
    server:stop()
    web:stop()
    web = site.start("event", shop.site(server))
    site.expect_log("shop: ")
    local body, status = web:request("/status")
    assert.same({ 503 }, { status, body:find(server.port, 1, true) })
    server:restart()
    wait.for_(function()
      return outcome("/pay", "order=a") == "200 sold"
    end)
    assert.equal("298 0 2, 300 0 0", shop.counts(server))
  end)

  it("is stocked only by its own step, and only once", function()
    open()
    ask("/reserve", "order=a&buyer=u&lamp=2")
    expect.contains("set up already", select(2, shop.run(server, "stock_up.lua")))
    assert.equal("298 2 0, 300 0 0", shop.counts(server))
    server:call("FLUSHALL")
    web:stop()
    web = site.start("event", shop.site(server))
    assert.equal("503 no_room", outcome("/reserve", "order=a&buyer=u&lamp=1"))
  end)

  it("fails its audit when the books are wrong", function()
    server = shop.redis()
    shop.with_stocks(server, function(lamps)
      assert(lamps:configure { per_buyer = false } and lamps:buy { order = 1, buyer = "greedy", count = 3 })
      return server:call("XTRIM", lamps:feed_key(), "MAXLEN", 0) and lamps:add(1)
    end)
    local status, output = shop.run(server, "audit.lua")
    assert.equal(1, status)
    expect.contains("FAILED  298 available + 0 reserved + 3 sold", output)
    expect.contains("FAILED  no buyer has more than 2 items", output)
    expect.contains("FAILED  so do those in the feed", output)
  end)

  it("keeps a buyer's text intact in the JSON and out of the metrics, which count every worker's grants", function()
    open()
    local text = '"}\\ <script>%s\0é redlatch_forged 1'
    local order = ask("/reserve", ("order=%s&buyer=%s&lamp=1"):format(escape(text), escape(text)))
    assert.same({ text, text }, { order.id, order.buyer })
    local latest = ask("/status").latest[1]
    assert.same({ text }, { latest.buyer, latest.id })
    for i = 2, 20 do
      ask("/reserve", ("order=%d&buyer=%d&lamp=1"):format(i, i))
    end

    local metrics = wait.for_(function()
      local body, grants = web:request("/metrics"), 0
      for count in body:gmatch("\nredlatch_grants_total%b{} (%d+)") do
        grants = grants + tonumber(count)
      end
      return grants == 40 and body
    end, 10, "the metrics to count 20 orders and their 20 permits")
    for line in metrics:gmatch("[^\n]+") do
      assert(line:find("^# %u+ redlatch_") or line:find('^redlatch_[%l_]+{worker="%d"[^}]*} [%d.e+-]+$'), line)
    end
    assert.not_matches("forged", metrics)
    expect.contains('redlatch_wait_seconds_bucket{worker="1",le="+Inf"}', metrics)
  end)

  it("sells exactly 300 to 20,000 buyers who repeat their requests, though a worker is killed", function()
    open { arguments = { "--appendonly", "no" } }
    site.expect_log("exited on signal 9")
    site.expect_log("shop: ") -- a busy machine may keep Redis from answering in time
    local victim = web:workers()[1]
    local crowd = process.spawn { "wrk", "-t1", "-c50", "-d240s", "-s", "spec/examples/insistent_buyers.lua", web.url }
    wait.for_(function()
      return crowd:output():find("100 reserved")
    end, 30, "the sale to start")
    process.run { "kill", "-KILL", victim }
    local status, output = crowd:wait(250)
    assert(status == 0 and output:find("all served"), output)

    assert.equal("0 0 300, 0 0 300", shop.counts(server))
    local told = {}
    for id, buyer in output:gmatch("sold (%S+) (%S+)") do
      told[id] = buyer
    end
    local stored = shop.with_stocks(server, function(lamps)
      local buyers = {}
      for order in lamps:orders() do
        buyers[order.id] = order.buyer
      end
      return buyers
    end)
    assert.same(told, stored)
    assert.equal(0, (shop.run(server, "audit.lua")))
  end)
end)
