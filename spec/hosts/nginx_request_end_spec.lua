-- luacheck: read globals ngx client REDIS_URL, globals notes
local site = require "spec.hosts.site"
local wait = require "spec.support.wait"

-- With the collector stopped, only the end of the request can release the lock.
local TAKE = [[
  collectgarbage("stop")
  assert(assert(client:lock("job"):acquire(5)):call("SET", "taken", 1))
]]

local ENDINGS = {
  ["returns"] = "",
  ["raises"] = "error('the handler failed')",
  ["calls ngx.exit"] = "ngx.exit(403)",
  ["redirects"] = "ngx.redirect('/elsewhere')",
  ["moves on with ngx.exec"] = "ngx.exec('/elsewhere')",
}

for _, wakeups in ipairs(site.WAKEUPS) do
  describe("the end of a request, with " .. wakeups .. " wake-ups #nginx", function()
    after_each(site.stop)

    local function start(routes)
      site.expect_log("the handler failed")
      return site.start(wakeups, { routes = routes, server = "lua_check_client_abort on;" })
    end

    local function assert_taken_and_released(server)
      site.await_key(server, "taken")
      site.await_no_key(server, "job")
    end

    for how, ending in pairs(ENDINGS) do
      it("releases the lock of a handler that " .. how, function()
        local web, server = start { ["/"] = TAKE .. ending, ["/elsewhere"] = "ngx.say()" }
        web:request("/")
        assert_taken_and_released(server)
      end)

      if ending:find("^error") or ending == "" then
        it("releases the lock of a timer that " .. how, function()
          local web, server = start { ["/"] = "assert(ngx.timer.at(0, function() " .. TAKE .. ending .. " end))" }
          web:request("/")
          assert_taken_and_released(server)
        end)
      end
    end

    it("releases the lock of a handler that calls ngx.exit inside with", function()
      local web, server = start {
        ["/"] = "client:lock('job'):with(5, function(hold) assert(hold:call('SET', 'taken', 1)); ngx.exit(403) end)",
      }
      assert.equal(403, (select(2, web:request("/"))))
      assert_taken_and_released(server)
    end)

    it("releases a lock that a subrequest took", function()
      local web, server = start { ["/"] = "ngx.location.capture('/inner')", ["/inner"] = TAKE }
      web:request("/")
      assert_taken_and_released(server)
    end)

    it("releases the lock when the client hangs up", function()
      local web, server = start { ["/"] = TAKE .. "ngx.sleep(60)" }
      local request = web:send("/")
      site.await_key(server, "taken")
      assert.equal(1, server:call("EXISTS", "job"))
      request:abort()
      site.await_no_key(server, "job")
    end)

    it("releases the lock of a light thread that was killed", function()
      local web, server = start()
      web:eval(function()
        local thread = ngx.thread.spawn(function()
          notes.hold = assert(client:lock("job"):try())
          ngx.sleep(60)
        end)
        repeat
          ngx.sleep(0.005)
        until notes.hold
        assert(ngx.thread.kill(thread))
        expect.equal(true, client:lock("job"):is_locked())
      end)
      site.await_no_key(server, "job")
    end)

    it("releases every kind of hold, re-entered ones too, and keeps plain permits taken", function()
      local web = start()
      web:eval(function()
        collectgarbage("stop")
        notes.locks = {
          client:lock("plain"),
          client:fair_lock("fair"),
          client:rwlock("read"):reader(),
          client:rwlock("write"):writer(),
          redlatch.multi_lock { client:lock("left"), client:lock("right") },
        }
        for _, lock in ipairs(notes.locks) do
          assert(lock:try())
          assert(lock:try())
        end
        for _, semaphore in ipairs { client:expirable_semaphore("leased"), client:semaphore("consumed") } do
          assert(semaphore:init(3))
          assert(semaphore:try(2))
        end
      end)
      web:eval(function()
        for _, name in ipairs { "plain", "left", "right" } do
          assert(client:lock(name):acquire(10))
        end
        assert(client:fair_lock("fair"):acquire(10))
        assert(client:rwlock("read"):writer():acquire(10))
        assert(client:rwlock("write"):reader():acquire(10))
        assert(client:expirable_semaphore("leased"):acquire(3, { wait = 10 }))
        expect.equal(1, client:semaphore("consumed"):available())
      end)
    end)

    it("leaves a detached hold alone, renewed, until a later request releases it", function()
      local web, server = start()
      web:eval("notes.hold = assert(client:lock('job'):try { lease = 1 }):detach()")
      wait.throughout(function()
        return server:call("EXISTS", "job") == 1
      end, 1.5, "the lock is held")
      assert.is_true(web:eval("return notes.hold:valid() and notes.hold:release()"))
      assert.equal(0, server:call("EXISTS", "job"))
    end)

    it("releases a detached hold once it is collected", function()
      local web, server = start()
      web:eval("notes.hold = assert(client:lock('job'):try()):detach()")
      assert.equal(1, server:call("EXISTS", "job"))
      web:eval("notes.hold = nil; collectgarbage(); collectgarbage()")
      site.await_no_key(server, "job")
    end)

    it("is not needed past max_hold", function()
      local web, server =
        start { ["/"] = "assert(client:lock('job'):try { lease = 0.5, max_hold = 1 }); ngx.sleep(60)" }
      local hung = web:send("/")
      site.await_key(server, "job")
      assert.is_true(web:eval("return assert(client:lock('job'):acquire(10)):valid()"))
      hung:abort()
    end)

    for _, kind in ipairs { "lock", "fair_lock" } do
      it("cancels the wait for a " .. kind .. " when the client hangs up", function()
        local web, server = start {
          ["/"] = "assert(client[ngx.var.arg_kind](client, 'job'):acquire()); notes.granted = true; ngx.sleep(60)",
        }
        web:eval("notes.hold = assert(client[...](client, 'job'):try()):detach()", kind)
        local waiters = {}
        for i = 1, 20 do
          waiters[i] = web:send("/?kind=" .. kind)
        end
        site.await_pending(web, 20)
        for _, waiter in ipairs(waiters) do
          waiter:abort()
        end
        site.await_pending(web, 0)
        assert.is_true(web:eval("return notes.hold:release()"))
        site.await_no_key(server, "job")
        assert.is_nil(web:eval("return notes.granted"))
      end)
    end
  end)
end
