local cjson = require "cjson"
local escape = require("socket.url").escape
local expect = require "spec.support.expect"
local process = require "spec.support.process"
local site = require "spec.hosts.site"
local wait = require "spec.support.wait"

describe("the shop #nginx", function()
  local web, server

  local function open(env)
    web, server = site.start("event", { site = "examples/shop", env = env })
  end

  local function ask(path, form)
    local body, status, headers = web:request(path, form)
    assert.equal("application/json", headers["content-type"])
    return status, cjson.decode(body)
  end

  local function counts()
    return select(2, ask("/status")).counts
  end

  after_each(site.stop)

  it("reserves, takes payment and cancels, each once however often it is asked", function()
    open()
    local steps = {
      { "/reserve", "reserved", { available = 298, reserved = 2, sold = 0 } },
      { "/pay", "sold", { available = 298, reserved = 0, sold = 2 } },
      { "/cancel", "cancelled", { available = 300, reserved = 0, sold = 0 } },
    }
    for _, step in ipairs(steps) do
      local answer = { 200, { id = "a", buyer = "b", count = 2, state = step[2] } }
      assert.same(answer, { ask(step[1], "order=a&buyer=b&count=2") })
      assert.same(answer, { ask(step[1], "order=a&buyer=b&count=2") })
      assert.same(answer, { ask("/status?order=a") })
      assert.same(step[3], counts())
    end
  end)

  it("names each refusal", function()
    open()
    ask("/reserve", "order=a&buyer=b&count=2")
    assert.same({ 409, { error = "conflict" } }, { ask("/reserve", "order=a&buyer=c") })
    assert.same({ 409, { error = "over_limit" } }, { ask("/reserve", "order=z&buyer=b") })
    assert.same({ 404, { error = "no_order" } }, { ask("/pay", "order=z") })
    assert.same({ 405, { error = "bad_method", message = "use POST" } }, { ask("/pay?order=a") })
    for order = 1, 149 do
      ask("/reserve", ("order=%d&buyer=%d&count=2"):format(order, order))
    end
    assert.same({ 409, { error = "sold_out" } }, { ask("/reserve", "order=late&buyer=late") })
    ask("/cancel", "order=a")
    assert.same({ 409, { error = "cancelled" } }, { ask("/pay", "order=a") })
  end)

  it("puts an unpaid reservation back on sale", function()
    open { SHOP_RESERVATION = "0.3" }
    assert.equal(200, (ask("/reserve", "order=a&buyer=b")))
    wait.for_(function()
      return counts().available == 300
    end, 10, "the reservation to lapse")
    assert.same({ 409, { error = "expired" } }, { ask("/pay", "order=a") })
  end)

  it("answers bad input with 400 and the cause, and stores nothing", function()
    open()
    local changes = server:info("rdb_changes_since_last_save")
    for form, field in pairs {
      [""] = "order",
      ["buyer=b"] = "order",
      ["order=&buyer=b"] = "order",
      ["order&buyer=b"] = "order",
      ["order=a&order=b&buyer=b"] = "order",
      ["buyer=b&order=" .. ("x"):rep(129)] = "order",
      ["order=a"] = "buyer",
      ["order=a&buyer=%ff"] = "buyer",
      ["order=a&buyer=b&count=0"] = "count",
      ["order=a&buyer=b&count=-1"] = "count",
      ["order=a&buyer=b&count=1.5"] = "count",
      ["order=a&buyer=b&count=nan"] = "count",
      ["order=a&buyer=b&count=99999999999"] = "count",
      ["order=a&buyer=b&count=1&count=1"] = "count",
    } do
      local status, answer = ask("/reserve", form)
      assert.same({ form, 400, field }, { form, status, answer.message:match("^%a+") })
    end
    assert.same({ 400, 400, 400 }, { (ask("/pay", "")), (ask("/cancel", "")), (ask("/status?order=")) })
    assert.equal(changes, server:info("rdb_changes_since_last_save"))
  end)

  it("tells a missing stock and an outage from sold out, without naming its Redis", function()
    open()
    server:call("FLUSHALL")
    assert.same({ 400, { error = "no_stock" } }, { ask("/reserve", "order=a&buyer=b") })
    server:stop()
    site.expect_log("shop: ")
    assert.same({ 503, { error = "unavailable" } }, { ask("/status") })
  end)

  it("keeps a buyer's text intact in the JSON and out of the metrics, which count every worker's grants", function()
    open()
    local text = '"}\n\\ <script>%s\0é redlatch_forged 1'
    local _, order = ask("/reserve", ("order=%s&buyer=%s"):format(escape(text), escape(text)))
    assert.same({ text, text }, { order.id, order.buyer })
    assert.equal(text, select(2, ask("/status")).latest[1].buyer)
    for i = 2, 20 do
      ask("/reserve", ("order=%d&buyer=%d"):format(i, i))
    end

    local metrics = wait.for_(function()
      local body, grants = web:request("/metrics"), 0
      for count in body:gmatch("\nredlatch_grants_total%b{} (%d+)") do
        grants = grants + tonumber(count)
      end
      return grants == 20 and body
    end, 10, "the metrics to count 20 grants")
    for line in metrics:gmatch("[^\n]+") do
      assert(line:find("^# %u+ redlatch_") or line:find('^redlatch_[%l_]+{worker="%d"[^}]*} [%d.e+-]+$'), line)
    end
    assert.not_matches("forged", metrics)
    expect.contains('redlatch_wait_seconds_bucket{worker="1",le="+Inf"}', metrics)
  end)

  it("sells exactly 300 to 100,000 buyers who repeat their requests, though a worker is killed", function()
    open { SHOP_RESERVATION = "600" }
    site.expect_log("exited on signal 9")
    local victim = web:workers()[1]
    local crowd = process.spawn { "wrk", "-t1", "-c50", "-d240s", "-s", "spec/examples/insistent_buyers.lua", web.url }
    wait.for_(function()
      return crowd:output():find("100 reserved")
    end, 30, "the sale to start")
    process.run { "kill", "-KILL", victim }
    local status, output = crowd:wait(250)
    assert(status == 0 and output:find("all served"), output)

    assert.same({ available = 0, reserved = 0, sold = 300 }, counts())
    local told, stored = {}, {}
    for id, buyer in output:gmatch("sold (%S+) (%S+)") do
      told[id] = buyer
    end
    local client = assert(require("redlatch").new(server.url))
    for order in client:stock("shop:lamp"):orders() do
      stored[order.id] = order.buyer
    end
    client:close()
    assert.same(told, stored)
    local audit = { process.interpreter, "examples/shop/audit.lua" }
    assert.equal(0, (process.run(audit, { env = { REDIS_URL = server.url } })))
  end)
end)
