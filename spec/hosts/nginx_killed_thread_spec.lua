-- luacheck: read globals ngx client REDIS_URL, globals notes
local site = require "spec.hosts.site"

for _, wakeups in ipairs(site.WAKEUPS) do
  describe("a light thread that is killed while it waits, with " .. wakeups .. " wake-ups #nginx", function()
    after_each(site.stop)

    it("is passed over in the queue for a lock", function()
      site.start(wakeups):eval(function()
        local lock = client:lock("job")
        local hold = assert(lock:try())
        local killed = ngx.thread.spawn(function()
          notes.granted = lock:acquire()
        end)
        local next_in_line = ngx.thread.spawn(lock.with, lock, 10, function() end)
        ngx.sleep(0.1)
        assert(ngx.thread.kill(killed))
        assert(hold:release())
        expect.equal(true, select(2, ngx.thread.wait(next_in_line)))
        expect.equal(nil, notes.granted)
        expect.equal(0, client:stats().holds)
      end)
    end)

    it("takes no permit that comes free later", function()
      site.start(wakeups):eval(function()
        local semaphore = client:semaphore("permits")
        assert(semaphore:init(0))
        local killed = ngx.thread.spawn(semaphore.acquire, semaphore)
        ngx.sleep(0.1)
        assert(ngx.thread.kill(killed))
        assert(semaphore:release())
        ngx.sleep(0.2)
        assert(semaphore:acquire(1, { wait = 10 }))
      end)
    end)

    it("holds nothing that it had not collected, whenever the kill lands", function()
      site.start(wakeups):eval(function()
        local lock = client:lock("job")
        for round = 1, 60 do
          local hold, collected = assert(lock:acquire(10)), nil
          local waiter = ngx.thread.spawn(function()
            collected = assert(lock:acquire())
          end)
          ngx.thread.spawn(hold.release, hold)
          for _ = 1, round % 6 do
            if round % 12 < 6 then
              assert(client:call("PING"))
            else
              ngx.sleep(0.001)
            end
          end
          ngx.thread.kill(waiter)
          if collected then
            assert(collected:release())
          end
        end
        assert(lock:acquire(10))
      end)
    end)

    it("never has its answer given to the next call", function()
      site.start(wakeups):eval(function()
        for i = 1, 200 do
          ngx.thread.kill(ngx.thread.spawn(client.call, client, "ECHO", "stale"))
          expect.equal("fresh " .. i, client:call("ECHO", "fresh " .. i))
        end
      end)
    end)
  end)
end
