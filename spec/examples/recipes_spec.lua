-- docs_spec.lua runs each recipe once. These put the page's own code where it is meant to run.
local expect = require "spec.support.expect"
local manual = require "spec.examples.manual"
local process = require "spec.support.process"
local redis = require "spec.support.redis"
local site = require "spec.hosts.site"
local wait = require "spec.support.wait"

local function recipe(title, path)
  local page = manual.read(path or "docs/recipes.md")
  for _, line in ipairs(page.prose) do
    for _, block in ipairs(line.text == "## " .. title and page.blocks or {}) do
      if block.line > line.line then
        return block.code
      end
    end
  end
  error("no recipe is called " .. title)
end

describe("the recipe for", function()
  after_each(site.stop)

  local function run_on_hosts(count, title)
    local server, hosts = redis.start(), {}
    for i = 1, count do
      local args = { recipe(title), title, "", server.url }
      hosts[i] = process.lua('require("spec.examples.snippet")(...)', { args = args })
    end
    for _, host in ipairs(hosts) do
      assert.same({ 0, "" }, { host:wait() })
    end
    return server
  end

  local function request_together(web, count)
    local requests, answers = {}, {}
    for i = 1, count do
      requests[i] = web:send "/"
    end
    for i, request in ipairs(requests) do
      answers[i] = { request:receive() }
    end
    return answers
  end

  it("a scheduled job gives three hosts different periods", function()
    local periods = run_on_hosts(3, "A scheduled job"):call("LRANGE", "{reminders}:sent", 0, -1)
    assert.equal(9, #periods)
    for i = 2, #periods do
      expect.between(0.199, math.huge, periods[i] - periods[i - 1])
    end
  end)

  it("an idempotent webhook books once on four hosts", function()
    assert.equal("40", run_on_hosts(4, "An idempotent webhook"):call("GET", "{payments}:balance"))
  end)

  it("a cache fill renders once for a crowd #nginx", function()
    local counting = recipe("A cache fill"):gsub("ngx%.sleep", 'client:call("INCR", "renders") %0')
    local web, server = site.start("event", { workers = 2, routes = { ["/"] = counting } })
    for _, answer in ipairs(request_together(web, 50)) do
      assert.same({ "<h1>/front</h1>\n", 200 }, { answer[1], answer[2] })
    end
    assert.equal("1", server:call("GET", "renders"))
  end)

  it("a limit for each buyer admits five, and tells the others when to come back #nginx", function()
    local slow = recipe("A limit for each buyer"):gsub("per = 1", "per = 600")
    local admitted = 0
    for _, answer in ipairs(request_together(site.start("event", { workers = 2, routes = { ["/"] = slow } }), 20)) do
      if answer[2] == 200 then
        admitted = admitted + 1
      else
        assert.equal(429, answer[2])
        expect.between(570, 601, tonumber(answer[3]["retry-after"]))
      end
    end
    assert.equal(5, admitted)
  end)

  it("a slow-call log names the lock that was waited for, and no other call", function()
    local args = { recipe("observe", "docs/metrics.md"), "observe", "", redis.start().url }
    local _, output = process.lua('require("spec.examples.snippet")(...)', { args = args }):wait()
    assert.matches('^lock "report": acquire took [%d.]+ s: timeout\n$', output)
  end)

  it("nginx-lua-prometheus gives a histogram each wait, by object #nginx", function()
    local samples = site.start("event"):eval(recipe("With nginx-lua-prometheus", "docs/metrics.md") .. [[
      local samples, histogram = {}, {}
      function histogram.observe(_, seconds, labels)
        samples[#samples + 1] = { table.concat(labels, " "), seconds }
      end
      local prometheus = { histogram = function() return histogram end }
      local own = require("redlatch").new { url = REDIS_URL, observe = observer(prometheus) }
      assert(own:lock("cart:42"):with(function()
        ngx.thread.wait(ngx.thread.spawn(function() own:lock("cart:42"):acquire(0.1) end))
      end))
      return samples
    ]])
    assert.same({ "lock cart acquire timeout", "lock cart with ok" }, { samples[1][1], samples[2][1] })
    expect.between(0.1, 20, samples[1][2])
  end)

  it("a leader has one worker of two servers lead at a time, through a kill and reloads #nginx", function()
    local first, server = site.start("event", { workers = 2, init_worker = recipe "A leader" })
    local second = site.start("event", { workers = 2, init_worker = recipe "A leader", redis_url = server.url })
    site.expect_log "exited on signal 9"
    local former = {}
    local function await_new_leader()
      local pid = wait.for_(function()
        local latest = server:call("LRANGE", "{leader}:rounds", -3, -1)
        return latest[3] and latest[1] == latest[3] and not former[latest[3]] and latest[3]
      end, 8, "a new leader")
      former[pid] = true
      return pid
    end
    expect.equal(0, process.run { "kill", "-s", "KILL", await_new_leader() })
    await_new_leader()
    first:reload()
    second:reload()
    await_new_leader()

    local seen, previous = {}, nil
    for _, pid in ipairs(server:call("LRANGE", "{leader}:rounds", 0, -1)) do
      assert(pid == previous or not seen[pid], "two workers led in turns")
      seen[pid], previous = true, pid
    end
  end)
end)
