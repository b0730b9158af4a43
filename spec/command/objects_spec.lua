local cluster = require "spec.support.cluster"
local command = require "spec.command.fixture"
local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local kinds = require "spec.support.kinds"
local process = require "spec.support.process"
local redlatch = require "redlatch"
local sentinel = require "spec.support.sentinel"
local wait = require "spec.support.wait"

local function by_name(objects)
  local named = {}
  for _, object in ipairs(objects) do
    named[object.name] = object
  end
  return named
end

describe("the command", function()
  local rig = fixture()
  local url, client, holds

  before_each(function()
    url, client, holds = rig.server.url, rig.client { label = "checkout" }, {}
  end)

  local function hold(lock, ...)
    holds[#holds + 1] = assert(lock:try(...))
    return holds[#holds]
  end

  describe("list", function()
    it("shows each kind of object, and no other key", function()
      hold(client:lock("plain", { fenced = true }))
      hold(client:fair_lock "fair")
      rig.waiter("fair", "fair")
      hold(client:rwlock("read"):reader())
      hold(rig.client():rwlock("read"):reader())
      hold(client:rwlock("write"):writer())
      assert(client:expirable_semaphore("pool"):init(5))
      hold(client:expirable_semaphore "pool", 2)
      assert(client:semaphore("seats"):init(0) and client:latch("start"):init(4))
      rig.waiter("semaphore", "seats")
      rig.waiter("latch", "start")
      assert(client:rate_limiter("api", { rate = 9, per = 600 }):try(2))
      assert(client:stock("lamps"):init(7) and client:stock("ruled"):init(8, { per_buyer = 1 }))
      for _, foreign in ipairs {
        { "SET", "visits", 12 },
        { "SET", "page", "text" },
        { "RPUSH", "queue", "x" },
        { "HSET", "cart", "sku:42", 1 },
        { "HSET", "file", "mode", "read" },
        { "HSET", "books", "reserved", 1, "sold", 2 },
      } do
        rig.server:call((table.unpack or unpack)(foreign))
      end

      local listed, summary = command.json(url, { "list" }), {}
      for i, object in ipairs(listed) do
        summary[i] = object.name .. "=" .. object.kind
      end
      assert.equal(
        "api=rate_limiter fair=fair_lock lamps=stock plain=lock pool=expirable_semaphore read=rwlock ruled=stock "
          .. "seats=semaphore start=latch write=rwlock",
        table.concat(summary, " ")
      )
      local named = by_name(listed)
      assert.same({ available = 7, rate = 9, per = 600 }, named.api.counts)
      assert.same({ available = 3, capacity = 5 }, named.pool.counts)
      assert.same({ available = 8, reserved = 0, sold = 0 }, named.ruled.counts)
      assert.same({ count = 4 }, named.start.counts)
      assert.same({ "read", 2, "write" }, { named.read.mode, #named.read.holders, named.write.mode })
      assert.equal("checkout", named.plain.holders[1].label)
      expect.between(10, 30, named.plain.remaining)

      local text = command.output(url, { "list" })
      assert.matches("\nfair +fair lock +held by checkout %(pid %d+ on %S+%), [%d.]+ s left, 1 waiting\n", text)
      assert.matches("\npool +expirable semaphore +available 3, capacity 5\n", text)
      assert.same({ count = 12 }, by_name(command.json(url, { "list", "--counts" })).visits.counts)
    end)

    it("takes a pattern and a prefix, and prints nothing for nothing", function()
      local shop = rig.client { prefix = "s[1]:", label = "shop" }
      for _, lock in ipairs { shop:lock "job:a", shop:lock "other", client:lock "s1:job:b" } do
        hold(lock)
      end
      local listed = command.json(url, { "list", "--prefix", "s[1]:", "job:*" })
      assert.same({ 1, "job:a", "shop" }, { #listed, listed[1].name, listed[1].holders[1].label })
      assert.equal("", command.output(url, { "list", "none*" }))
      assert.equal("[]\n", command.output(url, { "--json", "list", "none*" }))
    end)

    it("goes through 100,000 keys a few hundred at a time #heavy", function()
      rig.server:call("EVAL", "for i = 1, 100000 do redis.call('SET', 'page:' .. i, i) end", 0)
      rig.server:call("EVAL", "for i = 1, 50000 do redis.call('HSET', 'wide', 'sku:' .. i, 1) end", 0)
      for i = 1, 50 do
        hold(client:lock("job:" .. i))
      end
      rig.server:call("CONFIG", "RESETSTAT")
      assert.equal(50, #command.json(url, { "list" }))
      local stats = rig.server:call("INFO", "commandstats")
      expect.between(300, 1000, tonumber(stats:match "cmdstat_scan:calls=(%d+)"))
      assert.equal(50, tonumber(stats:match "cmdstat_hkeys:calls=(%d+)"))
      assert.is_nil(stats:find "cmdstat_keys:" or stats:find "cmdstat_hgetall:")
    end)

    it("skips a hash that only looks like a lock", function()
      hold(client:lock "a")
      rig.server:call("HSET", "b", client:id() .. ":1", 1, client:id() .. ":2", 1)
      rig.server:call("EXPIRE", "b", 600)
      hold(client:lock "c")
      local listed = command.json(url, { "list" })
      assert.same({ 2, "a", "c" }, { #listed, listed[1].name, listed[2].name })
      for _, verb in ipairs { "show", "release" } do
        assert.same({ 1, "redlatch: b holds other data\n" }, { command.run(url, { verb, "b" }) })
      end
    end)

    it("skips the keys that its user may not read", function()
      hold(client:lock "app:job")
      hold(client:lock "other:job")
      rig.server:call("ACL", "SETUSER", "app", "on", ">secret", "~app:*", "+@all")
      local listed = command.json(url, { "list", env = { REDIS_USERNAME = "app", REDIS_PASSWORD = "secret" } })
      assert.same({ 1, "app:job" }, { #listed, listed[1].name })
    end)
  end)

  describe("show", function()
    it("names the holder and the waiters, without being told their prefix", function()
      local shop = rig.client { prefix = "shop:eu:", label = "checkout" }
      hold(shop:lock "sku:42")
      local waiter = rig.peer(function(address)
        local own = require("redlatch").new { url = address, prefix = "shop:eu:", label = "restock" }
        own:lock("sku:42"):acquire()
      end)
      wait.for_(function()
        return shop:lock("sku:42"):inspect().waiters == 1
      end)
      local text = command.output(url, { "show", "shop:eu:sku:42" })
      assert.matches("\nholder +checkout %(pid %d+ on %S+%)  " .. shop:id():gsub("%-", "%%-") .. ":%d+\n", text)
      assert.matches("\nwaiters +1\nwaiting +restock %(pid " .. waiter.pid .. " on ", text)
    end)

    it("names the clients that hold a full semaphore, and counts the callers that wait", function()
      local pool = rig.client({ prefix = "shop:", label = "export" }):expirable_semaphore "pool"
      assert(pool:init(4))
      hold(rig.client({ lease = 20 }):expirable_semaphore "shop:pool") -- listed first, and with no label
      hold(pool, 2)
      hold(pool)
      rig.peer(function(address)
        local own = require("redlatch").new { url = address, prefix = "shop:", label = "web" }
        local loop = require("cqueues").new()
        for _ = 1, 40 do
          loop:wrap(function()
            own:expirable_semaphore("pool"):acquire()
          end)
        end
        assert(loop:loop())
      end)
      wait.for_(function()
        return pool:inspect().waiters == 40
      end)
      local text = command.output(url, { "show", "shop:pool" })
      assert.matches("\nholder +3 by export %(pid ", text)
      assert.matches("\nholder +1 by %x+\n", text)
      assert.matches("\nwaiters +40\nwaiting +web %(pid ", text)
      assert.matches("available 0, capacity 4, 40 waiting\n$", command.output(url, { "list" }))
      assert.equal(1, (command.run(url, { "release", "shop:pool" })))
    end)

    it("gives a waiting room's counts, as list does", function()
      local room = client:waiting_room "line"
      assert(room:init { capacity = 1 } and room:enter "ann" and room:enter "bob" and room:enter "cat")
      assert.same({ inside = 1, capacity = 1, waiting = 2, admitted = 1 }, command.json(url, { "show", "line" }).counts)
      assert.equal("line  waiting room  inside 1, capacity 1, waiting 2, admitted 1\n", command.output(url, { "list" }))
    end)

    it("gives a stock's wait list, and says when it has stopped", function()
      local seats = client:stock "seats"
      assert(seats:init({ "A1" }, { wait_list = 5 }))
      local keys, dumps = rig.server:keys(), {}
      for i, key in ipairs(keys) do
        dumps[i] = rig.server:call("DUMP", key)
      end
      assert(seats:reserve { order = "a" } and seats:reserve { order = "b", wait_list = true })
      assert.equal("seats  stock  available 0, reserved 1, sold 0, waiting 1\n", command.output(url, { "list" }))

      rig.server:call "FLUSHALL"
      for i, key in ipairs(keys) do
        rig.server:call("RESTORE", key, 0, dumps[i])
      end
      expect.failure("rolled_back", seats:buy { order = "c" })
      assert.matches("\nstate +STOPPED", command.output(url, { "show", "seats" }))
      local listed = command.json(url, { "list" })[1]
      assert.same(
        { true, { available = 1, reserved = 0, sold = 0, waiting = 0 } },
        { listed.rolled_back, listed.counts }
      )
    end)

    it("says that a period has had its run, and that a value is kept", function()
      for name, every in pairs { yearly = 365 * 86400, ["a{b"] = 86400 } do
        local run = hold(client:lock(name, { every = every }))
        local starts = run:period()
        assert.equal(1, #command.json(url, { "show", name }).holders)
        assert(run:release())
        local period = command.json(url, { "show", name }).period
        assert.equal(starts, period.starts)
        assert.near(starts + every, period.ends, 0.05)
      end
      assert.matches(
        "\nperiod +has had its run; the next begins at %S+ 00:00:00 UTC\n$",
        command.output(url, { "show", "yearly" })
      )
      assert.same(
        { 1, "redlatch: yearly is free, and its period stays used\n" },
        { command.run(url, { "release", "yearly" }) }
      )

      assert(client:once("report", { keep = 600 }):run(function()
        return "secret"
      end))
      assert.matches("\nkind +once\nvalue +is kept for [%d.]+ s more\n$", command.output(url, { "show", "report" }))
    end)

    it("shows any whole number, and has status 1 for a free name or other data", function()
      assert(client:semaphore("seats"):init(3))
      assert.matches("\ncount +3\n", command.output(url, { "show", "seats" }))
      rig.server:call("SET", "page", "text")
      assert.same({ 1, "redlatch: page holds other data\n" }, { command.run(url, { "show", "page" }) })
      local free = '{"error":"job is free, or does not exist"}\n'
      assert.same({ 1, free }, { command.run(url, { "show", "job", "--json" }) })
    end)
  end)

  describe("release", function()
    for _, kind in ipairs { "plain", "fair", "write" } do
      it("says whom it removed, and the next waiter goes on (" .. kind .. ")", function()
        local held = hold(kinds.open(client, kind, "job"))
        local waiter = rig.waiter(kind, "job")
        assert.matches("^removed checkout %(pid %d+ on %S+%) from job\n$", command.output(url, { "release", "job" }))
        waiter:granted()
        expect.failure("lost", held:release())
        waiter:release()
      end)
    end

    it("removes a ticket, and calls it one", function()
      local ticket = assert(hold(client:lock "job"):export(300))
      assert.equal("removed a ticket that waits to be resumed from job\n", command.output(url, { "release", "job" }))
      expect.failure("lost", client:lock("job"):resume(ticket))
    end)

    it("removes every reader", function()
      hold(client:rwlock("doc"):reader())
      hold(rig.client():rwlock("doc"):reader())
      assert.equal(2, #command.json(url, { "release", "doc" }).removed)
      assert.equal(0, rig.server:call("EXISTS", "doc"))
    end)

    it("leaves everything but a lock alone", function()
      assert(client:stock("lamps"):init(3) and client:semaphore("seats"):init(3))
      rig.server:call("HSET", "cart", "sku:42", 1)
      for _, name in ipairs { "lamps", "seats", "cart" } do
        assert.equal(1, (command.run(url, { "release", name })))
        assert.equal(1, rig.server:call("EXISTS", name))
      end
    end)
  end)

  it("check has status 1 on a finding, and 0 without", function()
    local status, output = command.run(url, { "check" })
    assert.equal(1, status)
    expect.contains("persistence: appendonly is off", output)
    local safe = rig.start_server { "--appendonly", "yes", "--appendfsync", "always" }
    assert.equal("nothing found\n", command.output(safe.url, { "check" }))
    assert.same({}, command.json(safe.url, { "check" }))
  end)

  it("escapes names and labels for a terminal, and keeps JSON valid", function()
    local name, label = 'é\27[2J\n\0"\\\255\237\160\128', "\194\155red\226\128\174\7"
    hold(rig.client({ label = label }):lock(name))
    local text = command.output(url, { "list" })
    expect.contains([[é\x1b[2J\x0a\x00"\\\xff\xed\xa0\x80 ]], text)
    expect.contains([[held by \xc2\x9bred\xe2\x80\xae\x07 (pid]], text)
    assert.is_nil(command.output(url, { "list", "--json" }):gsub("é", ""):find "[^\n -~]")
    local object = command.json(url, { "list" })[1]
    assert.equal('é\27[2J\n\0"\\' .. ("\239\191\189"):rep(4), object.name)
    assert.equal("c3a91b5b324a0a00225cffeda080", object.name_hex)
    assert.equal(label, object.holders[1].label)
    assert.equal("redlatch: \\x1b[2J is free, or does not exist\n", select(2, command.run(url, { "show", "\27[2J" })))
  end)

  it("prints no password, wherever it was put", function()
    local secret = url:gsub("//", "//:hunter2@")
    local closed = "redis://:hunter2@127.0.0.1:" .. process.free_port()
    for expected, cases in pairs {
      [0] = { { "--help", env = { REDIS_URL = secret } }, { "run", "--help", env = { REDIS_PASSWORD = "hunter2" } } },
      [1] = { { "show", secret } },
      [64] = {
        { secret, "list" },
        { "check", secret },
        { "check", url .. "?password=hunter2" },
        { "check", "--uri=" .. secret },
        { "check", "--password", "hunter2" },
        { "check", "--password=hunter2" },
        { "--url", "redis://:hunter2@127.0.0.1:port", "check" },
        { "--sentinel", secret, "--master", "main", "check" },
        { "run", "job", "--wait", secret, "--", "true" },
      },
      [69] = { { "--url", secret, "list" }, { "--json", "--url", closed, "check" } },
    } do
      for _, words in ipairs(cases) do
        local status, output = command.run(url, words)
        assert.equal(expected, status, output)
        assert.is_nil(output:find "hunter2", output)
      end
    end
  end)

  it("prints the rock's version", function()
    local _, rockspec = process.run { "sh", "-c", "ls redlatch-*.rockspec" }
    assert.equal(rockspec:match "^redlatch%-([%d.]+)", redlatch._VERSION)
    assert.equal("redlatch " .. redlatch._VERSION .. "\n", command.output(url, { "--version" }))
  end)

  it("reaches a server with an unknown certificate only with --insecure", function()
    local server = require("spec.support.certificates").authority():start_redis()
    assert.equal(69, (command.run(server.url, { "list" })))
    assert.equal("ran\n", command.output(server.url, { "run", "job", "--insecure", "echo", "ran" }))
    expect.contains(
      "cannot use --cacert missing.pem",
      select(2, command.run(server.url, { "list", "--cacert", "missing.pem" }))
    )
  end)

  it("runs on a server that may evict only with --allow-eviction, and advises that flag", function()
    local server = rig.start_server { "--maxmemory", "100mb", "--maxmemory-policy", "volatile-lru" }
    local status, output = command.run(server.url, { "run", "job", "echo", "ran" })
    assert.same({ 69, "--allow-eviction" }, { status, output:match "%S*allow.eviction" })
    assert.equal(
      "ran\n",
      command.output(server.url, { "run", "job", "--allow-eviction", "--replicas", "0", "echo", "ran" })
    )
    assert.equal("", command.output(server.url, { "list" }))
  end)

  it("explains a wrong command line, with status 64", function()
    for text, words in pairs {
      ["a command is required"] = {},
      ["Did you mean 'list'"] = { "lst" },
      ["missing argument 'name'"] = { "show" },
      ["missing argument 'command'"] = { "run", "job" },
      ["'soon' is no time"] = { "run", "job", "--wait", "soon", "--", "true" },
      ["lease must be"] = { "run", "job", "--lease", "0", "--", "true" },
      ["as long as the hold lasts\n"] = { "run", "job", "--lease", "2h", "--", "true" },
      ["'0' is no count"] = { "run", "job", "--permits", "0", "--", "true" },
      ["'1.5' is no count"] = { "run", "job", "--permits", "1.5", "--", "true" },
      ["--offset needs --every"] = { "run", "job", "--offset", "5", "--", "true" },
      ["can not be used together"] = { "run", "job", "--permits", "2", "--every", "5", "--", "true" },
      ["--master together"] = { "--master", "main", "list" },
    } do
      local status, output = command.run(url, words)
      assert.equal(64, status, output)
      expect.contains(text, output)
    end
    assert.same({}, rig.server:keys())
  end)
end)

describe("the command on other topologies", function()
  after_each(process.stop_all)

  it("lists every node of a cluster, given the URL of one", function()
    local nodes = cluster.start()
    local client, holds = assert(redlatch.new(nodes:options { label = "web" })), {}
    for i = 1, 30 do
      holds[i] = assert(client:lock("job:" .. i):try())
    end
    assert(client:rate_limiter("api", { rate = 5, per = 600 }):try())
    local url = "redis://" .. nodes.addresses[1]
    local listed = command.json(url, { "list" })
    assert.same({ 31, "rate_limiter", "web" }, { #listed, listed[1].kind, listed[31].holders[1].label })
    command.output(url, { "release", "job:7" })
    expect.failure("lost", holds[7]:release())
    client:close()
    nodes:stop()
  end)

  it("asks sentinels for the server", function()
    local group = sentinel.start()
    local options = group:options()
    local client = assert(redlatch.new(options))
    local hold = assert(client:lock("job"):try())
    local words = { "list", "--sentinel", table.concat(options.sentinel, ","), "--master", options.sentinel.master }
    assert.equal("job", command.json("", words)[1].name)
    expect.contains("give it as --sentinel", select(2, command.run(options.sentinel[1], { "list" })))
    assert(hold:release())
    client:close()
    group:stop()
  end)
end)
