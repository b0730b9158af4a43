local expect = require "spec.support.expect"
local http = require "spec.support.nginx_http"
local process = require "spec.support.process"
local wait = require "spec.support.wait"

local function start_make(...)
  return process.spawn { "make", "BUILD=" .. os.getenv("REDLATCH_BUILD"), "SANITIZE=", ... }
end

local function make(target)
  local status, output = start_make(target):wait(120)
  assert(status == 0, output)
  return output
end

local function assert_closed(port)
  assert.is_false(http.is_listening(assert(tonumber(port))))
end

describe("make", function()
  after_each(process.stop_all)

  it("demo sells exactly 300 four ways, survives a killed holder and stops its Redis #heavy", function()
    local output = make("demo")
    assert.is_true(tonumber(output:match("\nno lock +(%d+)")) >= 300)
    for _, way in ipairs { "lock", "update", "semaphore", "stock" } do
      local shares, sum = assert(output:match("\n" .. way .. " +300 +0 +%d+ ([%d ]+)"), output), 0
      for share in shares:gmatch("%d+") do
        sum = sum + tonumber(share)
      end
      assert.equal(300, sum)
    end
    expect.between(0, 5, tonumber(output:match("has the lock ([%d.]+) s later")))
    assert_closed(output:match("port (%d+)"))
  end)

  it("cut-off shows the holder stopping before the next one starts #heavy", function()
    assert.matches("A has the lock.*A is cut off.*A stops after.*B has the lock.*B finishes", make("cut-off"))
  end)

  it("takeover gets a killed holder's lock long before its lease has run out #heavy", function()
    local left, waited = make("takeover"):match("for (%d+) s more.*the lock ([%d.]+) s later")
    expect.between(0.3, left / 2, tonumber(waited))
  end)

  it("nginx-sale sells exactly 300 to 500 buyers and stops its nginx #nginx", function()
    local output = make("nginx-sale")
    expect.contains(" 300  sold\n", output)
    expect.contains(" 200  sold out\n", output)
    expect.contains("Left in Redis: 0\n", output)
    assert_closed(output:match("127.0.0.1:(%d+)"))
  end)

  it("nginx-sale PAUSE=1 serves until Enter is pressed #nginx", function()
    local run = start_make("nginx-sale", "PAUSE=1")
    local port = wait.for_(function()
      return run:output():match("127.0.0.1:(%d+).*Press Enter")
    end, 60, "the prompt")
    assert.equal("sold\n", (http.request(tonumber(port), "/buy")))
    run:write_line("\n")
    local status, output = run:wait()
    assert.equal(0, status)
    expect.contains(" 299  sold\n", output)
    assert_closed(port)
  end)

  it("shop serves a crowd, passes its audit and stops its nginx #nginx", function()
    local output = make("shop")
    expect.contains("Sold out", output)
    assert.equal("300", output:match("sold count, (%d+)"))
    assert.equal(16, select(2, output:gsub("\nok  ", "")))
    assert.not_matches("%[error%]", output)
    assert_closed(output:match("127.0.0.1:(%d+)"))
  end)
end)
