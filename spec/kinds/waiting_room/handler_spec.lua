local expect = require "spec.support.expect"
local http = require "socket.http"
local ltn12 = require "ltn12"
local manual = require "spec.examples.manual"
local process = require "spec.support.process"
local site = require "spec.hosts.site"

describe("the waiting room's handler in the manual #nginx", function()
  after_each(site.stop)

  it("gives a visitor a cookie, shows their place, and sends them on when it is their turn", function()
    local web = site.start("event", {
      files = { ["snippet.lua"] = process.read_file "spec/examples/snippet.lua" },
      routes = { ["/"] = "require('snippet')(notes.code, 'handler', 'nginx', REDIS_URL)" },
    })
    for _, block in ipairs(manual.read("docs/waiting-room.md").blocks) do
      if block.variant == "nginx" then
        web:eval("notes.code = ...", block.code)
      end
    end
    local function in_room(call)
      assert(web:eval("return require('redlatch').new(REDIS_URL):waiting_room('checkout'):" .. call))
    end
    local function visit(cookie)
      local body = {}
      local _, status, headers = http.request {
        url = web.url .. "/",
        headers = { cookie = cookie },
        redirect = false,
        sink = ltn12.sink.table(body),
      }
      return table.concat(body), headers, status
    end
    local function new_cookie(bad_one)
      return select(2, visit(bad_one))["set-cookie"]:match "^visitor=%x+"
    end

    local body, headers = visit(new_cookie())
    expect.contains("no sale", body)
    assert.equal("no-store", headers["cache-control"])
    in_room "init { capacity = 0, grace = 600 }"
    -- One who never sends the cookie back gets no place.
    assert.equal("1", select(2, visit()).refresh)
    local cookie = new_cookie()
    body, headers = visit(cookie)
    expect.contains("number 1 in line", body)
    assert.equal("1", headers.refresh)
    expect.contains("number 2 in line", (visit(new_cookie "visitor=%s")))
    expect.contains("number 1 in line", (visit(cookie)))
    in_room "configure { capacity = 1 }"
    assert.equal(302, select(3, visit(cookie)))
  end)
end)
