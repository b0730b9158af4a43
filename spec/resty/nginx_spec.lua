-- luacheck: read globals client expect, globals ngx notes
local fixture = require "spec.support.fixture"
local nginx = require "spec.support.nginx"
local wait = require "spec.support.wait"

local function admit()
  notes.conn = notes.conn or require("redlatch.resty.limit.conn").new(client, 1, 1, 0.5)
  notes.count = notes.count or require("redlatch.resty.limit.count").new(client, 5, 600)
  local _, remaining = assert(notes.count:incoming("ip", true))
  local delay, level = notes.conn:incoming("ip", true)
  if not delay then
    notes.count:uncommit "ip"
    return ngx.exit(503)
  end
  ngx.ctx.answer = ("%g %d %d"):format(delay, level, remaining)
end

local function serve()
  for _ = 1, 2000 do
    if not notes.open then
      ngx.sleep(0.01)
    end
  end
  ngx.print(ngx.ctx.answer, " ", tostring(notes.conn:is_committed()))
end

local function leave()
  if notes.conn:is_committed() then
    notes.left = { assert(notes.conn:leaving "ip"), ngx.var.arg_free and assert(notes.count:uncommit "ip") }
  end
end

describe("the resty adapters in nginx #nginx", function()
  local rig = fixture()
  local web

  before_each(function()
    web = nginx.start {
      redis_url = rig.server.url,
      routes = {
        ["/"] = { access = admit, content = serve, log = leave },
        ["/redirected"] = { access = admit, content = "ngx.exec '/'" },
      },
    }
  end)

  after_each(function()
    assert.equal("", web:stop())
  end)

  local function await(expected, ...)
    local command = { ... }
    wait.for_(function()
      return tonumber(rig.server:call(command[1], command[2])) == expected
    end)
  end

  it("limit requests, which leave and take a count back in the log phase", function()
    local first = web:send "/"
    await(1, "ZCARD", "resty.limit.conn:ip")
    local second = web:send "/"
    await(2, "ZCARD", "resty.limit.conn:ip")
    assert.equal(503, (select(2, web:request "/")))
    web:eval "notes.open = true"
    assert.equal("0 1 4 true", (first:receive()))
    assert.equal("0.5 2 3 true", (second:receive()))
    await(0, "EXISTS", "resty.limit.conn:ip")
    assert.equal("0 1 2 true", (web:request "/?free=1"))
    await(2, "GET", "resty.limit.count:600000:ip")
    assert.same({ 0, 3 }, web:eval "return notes.left")
  end)

  it("count a redirected request as one connection", function()
    web:eval "notes.open = true"
    assert.equal("0 1 3 true", (web:request "/redirected"))
    await(0, "EXISTS", "resty.limit.conn:ip")
  end)

  it("take back no other request's count for one that was rejected", function()
    local function fail_and_refund()
      local count = require "redlatch.resty.limit.count"
      return count.new(client, 1, 600):incoming("ip", true) or "rejected", count.new(client, 1, 600):uncommit "ip"
    end
    assert.same({ 0, 1 }, { web:eval(fail_and_refund) })
    web:eval "assert(require('redlatch.resty.limit.count').new(client, 1, 600):incoming('ip', true))"
    assert.same({ "rejected", 0 }, { web:eval(fail_and_refund) })
    assert.equal("1", rig.server:call("GET", "resty.limit.count:600000:ip"))
  end)

  it("keep a lock past its request while its object lives, under a key of any length", function()
    web:eval(function()
      notes.lock = require("redlatch.resty.lock"):new(client)
      expect.equal(0, notes.lock:lock(("x"):rep(9000)))
    end)
    web:eval(function()
      local other = require("redlatch.resty.lock"):new(client, { timeout = 0.05 })
      expect.equal("timeout", select(2, other:lock(("x"):rep(9000))))
      expect.equal(0, other:lock(("x"):rep(9001)))
      expect.equal(1, other:unlock())
      expect.equal(1, notes.lock:unlock())
      expect.equal(0, other:lock(("x"):rep(9000)))
    end)
  end)
end)
