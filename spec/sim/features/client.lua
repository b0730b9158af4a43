-- The client's own calls.
local writes = require "spec.sim.writes"

local feature = { weight = 0.7, actions = {}, weights = { call = 3, script = 2 }, bears = { restart_empty = true } }
local actions = feature.actions

function actions.call(task)
  task.run:expect(writes.perform(task, function(key, mark)
    return task.client:call("RPUSH", key, mark)
  end))
end

function actions.script(task)
  task.run:expect(writes.perform(task, function(key, mark)
    return task.client:script(writes.SCRIPT)({ key }, { mark })
  end))
end

-- Each caller gets the reply to its own command, however many share the connection.
function actions.echo(task)
  local text = task.name:rep(task.random.pick { 1, 1, 5000 })
  local reply, _, code = task.client:call("ECHO", text)
  task.run:expect(code)
  task.world:check(code or reply == text, "a caller gets its own reply")
end

function actions.fail(task)
  task.provokes = "redis"
  local reply = task.client:script 'return redis.error_reply("BUSY of its own")'()
  task.world:check(reply == nil, "a script's error is a failure")
end

function actions.look(task)
  local client = task.client
  local stats = client:stats()
  task.world:check(stats.host == "simulator" or task.blocks, "stats names the host")
  task.world:check(stats.holds >= 0 and stats.pending >= 0 and #client:id() == 36, "stats and id do no I/O")
end

function actions.tell_time(task)
  local before = task.redlatch.now()
  task.redlatch.sleep(0.1)
  task.world:check(task.redlatch.now() - before >= 0.0999, "sleep lasts for its time")
end

function actions.check(task)
  task.run:expect((select(3, task.client:check())))
end

-- The default user has no password, and so takes any. No other user exists.
function actions.configure(task)
  local username = task.random.pick { "default", "default", "nobody" }
  task.provokes = "auth"
  local ok, _, code = task.client:configure { username = username, password = task.name }
  task.run:expect(code, username == "nobody" and "auth")
  task.world:check(not ok or username == "default", "configure takes only credentials that work")
end

function actions.misconfigure(task)
  local url = task.world:server().url
  local client = task.redlatch.new { url = url, db = 99, io_timeout = 0.3 }
  task.world:check(not client:lock("never"):try(), "a client without its database takes nothing")
  task.world:check(select(3, task.redlatch.new "redis://:0:") == "config", "a bad URL gives config")
end

function actions.refuse_to_yield(task)
  task.mode, task.blocks = "refuse", false
  local code = writes.perform(task, function(key, mark)
    return task.client:call("RPUSH", key, mark)
  end)
  task.world:check(code == "cannot_yield", "a call that cannot wait gives cannot_yield", "%s", code)
end

return feature
