local site = require "spec.hosts.site"

describe("a thread of ngx.run_worker_thread #nginx", function()
  after_each(site.stop)

  it("blocks as plain Lua does, while its worker goes on", function()
    local web = site.start("event", {
      main = "thread_pool jobs threads=2;",
      files = {
        ["job.lua"] = function()
          local redlatch = require "redlatch"
          return {
            run = function(url)
              local own = assert(redlatch.new(url))
              local _, count = assert(own:lock("job"):with(20, function(hold)
                return hold:call("INCR", "runs")
              end))
              own:close()
              return own:stats().host, count
            end,
          }
        end,
      },
    })
    local results = web:eval [[
      local hold, threads, results = assert(client:lock("job"):try()), {}, {}
      for i = 1, 2 do
        threads[i] = ngx.thread.spawn(function() return ngx.run_worker_thread("jobs", "job", "run", REDIS_URL) end)
      end
      for _ = 1, 2000 do
        if client:lock("job"):inspect().waiters == 2 or coroutine.status(threads[1]) ~= "running" then break end
        ngx.sleep(0.005)
      end
      assert(hold:release())
      for i = 1, 2 do
        local _, ok, host, count = ngx.thread.wait(threads[i])
        results[assert(ok, host) and count] = host
      end
      return results
    ]]
    assert.same({ "blocking", "blocking" }, results)
  end)
end)
