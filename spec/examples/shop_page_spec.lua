local browser = require "spec.examples.browser"
local nginx = require "spec.support.nginx"
local shop = require "spec.examples.shop"
local wait = require "spec.support.wait"

local NO_ANSWER = "^Th.* answer.* It is safe to try again%.$"
local LAPSED = "Your reservation ran out. You can still pay while the items are on sale."

describe("the shop's page in Chromium #nginx", function()
  local page, server, web

  local function await_text(selector, text)
    local shown = wait.poll(function()
      return page:text(selector) == text
    end, 20)
    assert.equal(text, shown and text or page:text(selector))
  end

  local function await_match(selector, pattern)
    return wait.for_(function()
      return page:text(selector):match(pattern)
    end, 20, selector .. " to match " .. pattern)
  end

  local function await_buttons(enabled)
    wait.for_(function()
      return page:run("return [...document.querySelectorAll('button:enabled')].map((b) => b.id).join(' ')") == enabled
    end, 20, "these buttons to be enabled: " .. enabled)
  end

  local function fill(buyer, lamps, bulbs)
    await_buttons("reserve")
    page:fill("[name=buyer]", buyer)
    page:fill("[name=lamp]", tostring(lamps))
    page:fill("[name=bulb]", tostring(bulbs or 0))
  end

  local function reserve(...)
    fill(...)
    page:click("#reserve")
    await_buttons("pay cancel")
  end

  local function order_id()
    return page:run("return localStorage.getItem('order')")
  end

  -- Changes the page's fetch: `rule` is JavaScript that sees `route`, `options` and the real `send`.
  local function intercept(rule)
    page:run(
      "const send = window.fetch; window.fetch = async (route, options) => {"
        .. rule
        .. "; return send(route, options) }"
    )
  end

  local function await_polls(count)
    local COUNT = "return performance.getEntriesByType('resource').filter((e) => e.name.endsWith('status')).length"
    local before = page:run(COUNT)
    wait.for_(function()
      return page:run(COUNT) >= before + count
    end, 20)
  end

  -- The page then learns of its order only from the answers to its buttons.
  local function hide_order()
    intercept("if (route.startsWith('order')) throw new Error('cut')")
    await_polls(2)
  end

  -- Loads the page anew, with JavaScript that runs before its own.
  local function reload_with(script)
    local added = page:devtools("Page.addScriptToEvaluateOnNewDocument", { source = script })
    page:open(web.url)
    page:devtools("Page.removeScriptToEvaluateOnNewDocument", added)
  end

  local function request(path, form)
    return shop.request(web, path, form)
  end

  local function configure_all(rules)
    shop.with_stocks(server, function(lamps, bulbs, seats)
      return lamps:configure(rules) and bulbs:configure(rules) and seats:configure(rules)
    end)
  end

  local function add_lamps(count)
    shop.with_stocks(server, function(lamps)
      return lamps:add(count)
    end)
  end

  lazy_setup(function()
    page = browser.start()
  end)

  lazy_teardown(function()
    page:stop()
  end)

  before_each(function()
    server = shop.redis()
    shop.let_in(server)
    web = nginx.start(shop.site(server))
    page:open(web.url)
    await_text("#lamp strong", "300")
  end)

  after_each(function()
    page:run("try { localStorage.clear() } catch {}")
    page:devtools("Emulation.clearDeviceMetricsOverride")
    page:open("about:blank")
    local log = web:stop()
    server:stop()
    assert.not_matches("runtime error", log)
  end)

  it("shows both products running down, and lists orders, not requests", function()
    for order = 1, 50 do
      request("/reserve", ("order=%d&buyer=buyer+%d&lamp=2&bulb=1"):format(order, order))
      request(order <= 30 and "/pay" or "/reserve", ("order=%d&buyer=buyer+%d&lamp=2&bulb=1"):format(order, order))
    end
    await_text("#lamp strong", "200")
    await_text("#bulb strong", "250")
    assert.same({ "60", "40" }, { page:text("#lamp .sold + b"), page:text("#lamp .reserved + b") })
    assert.same({ 30, 20 }, { page:count("#bulb .shelf .sold"), page:count("#bulb .shelf .reserved") })
    for _ = 1, 3 do
      request("/pay", "order=49")
    end
    await_text("#latest .sold", "sold")
    local buyers = page:run("return [...document.querySelectorAll('#latest .buyer')].map((b) => b.textContent).sort()")
    assert.equal("43 44 45 46 47 48 49 50", (table.concat(buyers, " "):gsub("buyer ", "")))
  end)

  it("lets a buyer cancel, reserve again and pay, up to a limit that spaces in the name do not lift", function()
    reserve("first buyer", 2, 1)
    await_text("#summary", "Reserved for first buyer: 2 lamps and 1 bulb.")
    page:click("#cancel")
    await_text("#summary", "Cancelled. Nothing was charged.")
    reserve("first buyer", 2)
    page:click("#pay")
    await_text("#summary", "Paid for 2 lamps. Thank you, first buyer.")

    fill("  first  buyer ", 1, 1)
    page:click("#reserve")
    await_text("#problem", "The limit for desk lamps is 2 for each buyer.")
    page:run("performance.clearResourceTimings()")
    await_polls(3)
    assert.equal("Paid for 2 lamps. Thank you, first buyer.", page:text("#summary"))
    assert.equal(
      0,
      page:run("return performance.getEntriesByType('resource').filter((e) => e.responseStatus > 400).length")
    )
    assert.equal("298 0 2, 300 0 0", shop.counts(server))
  end)

  it("has the reservation after a reload, with Pay and Cancel", function()
    reserve("u", 1, 2)
    page:open(web.url)
    await_text("#summary", "Reserved for u: 1 lamp and 2 bulbs.")
    await_buttons("pay cancel")
    page:click("#pay")
    await_match("#summary", "^Paid")
  end)

  it("acts once on a double click, be it quick or slow", function()
    intercept("if (/reserve|pay/.test(route)) window.posts = [...(window.posts ?? []), route]")
    for buyer, pause in ipairs { 0, 300 } do
      fill(tostring(buyer), 1)
      page:double_click("#reserve", pause)
      await_buttons("pay cancel")
      page:double_click("#pay", pause)
      await_match("#summary", "^Paid")
    end
    assert.same({ "reserve", "pay", "reserve", "pay" }, page:run("return window.posts"))
    assert.equal("298 0 2, 300 0 0", shop.counts(server))
  end)

  it("says so when Pay meets an order that was cancelled elsewhere", function()
    reserve("u", 1)
    hide_order()
    request("/cancel", "order=" .. order_id())
    page:click("#pay")
    await_text("#problem", "This order was cancelled, so nothing was charged.")
    assert.equal("300 0 0, 300 0 0", shop.counts(server))
  end)

  it("refuses to cancel an order that was paid elsewhere", function()
    reserve("u", 1)
    hide_order()
    request("/pay", "order=" .. order_id())
    page:click("#cancel")
    await_text("#problem", "This order is paid for, and cannot be cancelled.")
    assert.equal("299 0 1, 300 0 0", shop.counts(server))
  end)

  it("counts a reservation down, says that it lapsed, and still takes Pay while the item is on sale", function()
    reserve("u", 1)
    await_match("#countdown", "^9:5%d left to pay")
    shop.lapse(server, order_id())
    await_text("#summary", LAPSED)
    assert.equal("", page:text("#countdown"))
    await_buttons("reserve pay")
    page:click("#pay")
    await_match("#summary", "^Paid")
    assert.equal("299 0 1, 300 0 0", shop.counts(server))
  end)

  it("shows a payment that the provider reports late", function()
    reserve("u", 1)
    shop.lapse(server, order_id())
    await_text("#summary", LAPSED)
    request("/paid", ("order=%s&secret=%s"):format(order_id(), shop.SECRET))
    await_match("#summary", "^Paid")
  end)

  it("tells a buyer whose late payment was returned, also after a reload", function()
    reserve("u", 1)
    shop.lapse(server, order_id())
    add_lamps(-300)
    request("/paid", ("order=%s&secret=%s"):format(order_id(), shop.SECRET))
    await_match("#summary", "has been returned")
    page:open(web.url)
    await_match("#summary", "has been returned")
    await_buttons("reserve")
  end)

  it("takes no new order until the saved one has loaded, and gives it an id of its own", function()
    reserve("u", 1)
    page:click("#pay")
    await_match("#summary", "^Paid")
    local paid = order_id()
    reload_with([[const send = fetch; const gate = new Promise((open) => (window.go = open));
      window.fetch = async (route, options) => (route.startsWith('order') && (await gate), send(route, options))]])
    await_text("#turn", "It is your turn.")
    await_buttons("")
    page:run("window.go()")
    reserve("u", 0, 1)
    assert.not_equal(paid, order_id())
    assert.equal("299 0 1, 299 1 0", shop.counts(server))
  end)

  it("says that too few are left only until that changes, and that a request is under way", function()
    add_lamps(-300)
    fill("u", 1, 1)
    intercept("if (route === 'reserve') await new Promise((open) => (window.go = open))")
    page:click("#reserve")
    await_text("#countdown", "One moment…")
    page:run("window.go()")
    await_text("#problem", "Sorry, there are not enough desk lamps left.")
    await_polls(2)
    assert.not_equal("", page:text("#problem"))
    add_lamps(1)
    await_text("#problem", "")
  end)

  it("shows a visitor their place, the estimate and what is left, and lets them in", function()
    local function in_room(fn)
      shop.with_stocks(server, function(_, _, _, room)
        return fn(room)
      end)
    end
    await_text("#turn", "It is your turn.")
    in_room(function(room)
      return room:configure { capacity = 2, grace = 600 } and room:enter("ahead")
    end)
    page:devtools("Network.clearBrowserCookies")
    page:open(web.url)
    await_text("#turn", "You are number 2 in line.")
    await_text("#left", "300 lamps, 300 bulbs and 24 seats left.")
    await_buttons("")
    in_room(function(room)
      return room:leave(shop.VISITOR) and room:enter("ahead")
    end)
    await_text("#turn", "You are number 1 in line.")
    await_text("#wait", "Less than a minute to go.")
    in_room(function(room)
      return room:leave("ahead")
    end)
    reserve("u", 1)
  end)

  it("says when everything has sold out", function()
    shop.with_stocks(server, function(lamps, bulbs, seats)
      return lamps:add(-300)
        and bulbs:add(-300)
        and seats:configure { per_buyer = false }
        and seats:buy {
          order = "all",
          count = 24,
          data = '{"seat":24}',
        }
    end)
    await_text("#turn", "Everything has sold out.")
    await_buttons("")
  end)

  it("sells seats from a map", function()
    request("/reserve", "order=a&buyer=other&seat=A1")
    await_text("#seats .reserved", "A1")
    assert.equal(1, page:count("#seats :disabled"))
    page:click("[value=B2]")
    reserve("u", 0)
    page:click("#pay")
    await_text("#summary", "Paid for seat B2. Thank you, u.")
    await_text("#seats .sold", "B2")
  end)

  it("puts a buyer on the wait list, and shows the lamp that comes back", function()
    add_lamps(-300)
    fill("u", 1)
    page:click("#reserve")
    await_match("#summary", "number 1 on the wait list")
    await_buttons("cancel")
    add_lamps(1)
    await_buttons("pay cancel")
  end)

  it("says on a phone's first screen when the sale opens and that it has ended, and fits 320 px", function()
    page:devtools(
      "Emulation.setDeviceMetricsOverride",
      { width = 320, height = 480, deviceScaleFactor = 1, mobile = true }
    )
    configure_all { opens = server:call("TIME")[1] + 25.5 * 3600 }
    await_match("#wait", "^It opens in 1 day and 1 hour%.")
    await_buttons("")
    assert.is_true(page:run("return document.querySelector('#wait').getBoundingClientRect().bottom < 480"))
    configure_all { opens = server:call("TIME")[1] + 1 }
    reserve("u", 1)
    assert.is_true(
      page:run(
        [[return [...document.querySelectorAll('button')].every((button) =>
      button.scrollWidth <= button.clientWidth &&
      button.getBoundingClientRect().right <= document.querySelector('form').getBoundingClientRect().right + 0.5)]]
      )
    )
    assert.equal(320, page:run("return document.documentElement.scrollWidth"))
    configure_all { opens = false, closes = 1 }
    await_text("#turn", "The sale has ended.")
  end)

  it("works with storage blocked", function()
    reload_with("Object.defineProperty(window, 'localStorage', { get() { throw new Error('blocked') } })")
    reserve("u", 1)
    page:click("#pay")
    await_match("#summary", "^Paid")
  end)

  it("goes on where it was after Redis restarts", function()
    reserve("u", 2)
    server:restart()
    page:click("#pay")
    await_match("#summary", "^Paid")
    await_text("#lamp strong", "298")
  end)

  it("says soon that Redis has stopped answering, and a retry orders once", function()
    fill("u", 1)
    await_text("#turn", "It is your turn.")
    server:signal("STOP")
    page:click("#reserve")
    await_match("#problem", NO_ANSWER)
    await_match("#offline", "not answering")
    server:signal("CONT")
    await_text("#problem", "That got no answer. It is safe to try again.")
    page:click("#reserve")
    await_text("#summary", "Reserved for u: 1 lamp.")
    await_text("#offline", "")
    assert.equal("299 1 0, 300 0 0", shop.counts(server))
  end)

  it("gives up on a request that nginx never answers", function()
    fill("u", 1)
    intercept("await new Promise((_, fail) => (options.signal.onabort = fail))")
    page:click("#reserve")
    await_match("#problem", NO_ANSWER)
    await_buttons("reserve")
  end)

  it("explains the conflict when a buyer changes an order whose answer was lost", function()
    fill("u", 1)
    hide_order()
    intercept("if (route === 'reserve' && !window.lost) throw (window.lost = await send(route, options))")
    page:click("#reserve")
    await_match("#problem", NO_ANSWER)
    fill("u", 2)
    page:click("#reserve")
    await_text("#problem", "This order was already placed, with another name or other items.")
    assert.equal("299 1 0, 300 0 0", shop.counts(server))
  end)

  it("shows a buyer's markup as text", function()
    local name = '<b id="injected">"é&amp;</b><img src=x>'
    reserve(name, 1)
    await_text("#latest .buyer", name)
    assert.equal(0, page:count("#injected, img"))
  end)
end)
