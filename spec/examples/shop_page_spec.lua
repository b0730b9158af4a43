local browser = require "spec.examples.browser"
local nginx = require "spec.support.nginx"
local redis = require "spec.support.redis"
local wait = require "spec.support.wait"

describe("the shop's page in Chromium #nginx", function()
  local page, server, web

  local function await_text(selector, text)
    local shown = wait.poll(function()
      return page:text(selector) == text
    end, 15)
    assert.equal(text, shown and text or page:text(selector))
  end

  local function reserve(buyer, count)
    page:fill("#buyer", buyer)
    page:fill("#count", tostring(count))
    page:click("#reserve")
    await_text("#message", ("%d reserved for %s. Pay before the time runs out."):format(count, buyer))
  end

  lazy_setup(function()
    page = browser.start()
  end)

  lazy_teardown(function()
    page:stop()
  end)

  before_each(function()
    server = redis.start()
    web = nginx.start { site = "examples/shop", redis_url = server.url }
    page:open(web.url)
    await_text("#available", "300")
  end)

  after_each(function()
    page:open("about:blank")
    web:stop()
    server:stop()
  end)

  it("shows the stock running down as others buy", function()
    assert.equal(300, page:count("#shelf .available"))
    for order = 1, 150 do
      web:request("/reserve", ("order=%d&buyer=buyer+%d&count=2"):format(order, order))
      if order <= 100 then
        web:request("/pay", "order=" .. order)
      end
      if order == 100 then
        await_text("#available", "100")
      end
    end
    await_text("#available", "0")
    assert.same({ "200", "100" }, { page:text("#sold"), page:text("#reserved") })
    assert.same({ 200, 100 }, { page:count("#shelf .sold"), page:count("#shelf .reserved") })
    await_text("#latest .buyer", "buyer 150")
  end)

  it("lets a buyer reserve, cancel, reserve again and pay, up to the limit", function()
    reserve("first buyer", 2)
    await_text("#reserved", "2")
    page:click("#cancel")
    await_text("#message", "Cancelled. The lamps are back on sale.")
    await_text("#available", "300")

    reserve("first buyer", 2)
    page:click("#pay")
    await_text("#message", "Paid. Thank you, first buyer.")
    await_text("#sold", "2")

    page:click("#reserve")
    await_text("#message", "That would take you over the limit per buyer.")
  end)

  it("shows a buyer's markup as text", function()
    local name = '<b id="injected">"é&amp;</b><img src=x>'
    reserve(name, 1)
    await_text("#latest .buyer", name)
    assert.equal(0, page:count("#injected, img"))
  end)

  it("says so when the shop stops answering", function()
    assert.equal(1, page:count("#offline[hidden]"))
    web:stop()
    wait.for_(function()
      return page:count("#offline[hidden]") == 0
    end, 15, "the warning")
  end)
end)
