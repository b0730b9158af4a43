-- Every primitive that grants a hold, set up so that one fault spec fits them all. All are called "job".
local redlatch = require "redlatch"
local relays = require "spec.support.relay"

local leased =
  { KINDS = { "lock", "fenced lock", "fair lock", "writer", "reader", "multi lock", "red lock", "permit" } }

local MAKERS = {
  lock = function(client)
    return client:lock "job"
  end,
  ["fenced lock"] = function(client)
    return client:lock("job", { fenced = true })
  end,
  ["fair lock"] = function(client)
    return client:fair_lock "job"
  end,
  writer = function(client)
    return client:rwlock("job"):writer()
  end,
  reader = function(client)
    return client:rwlock("job"):reader()
  end,
  ["multi lock"] = function(client)
    return redlatch.multi_lock { client:lock "job", client:lock "{job}:second" }
  end,
  ["red lock"] = function(first, second, third)
    return redlatch.red_lock { first:lock "job", second:lock "job", third:lock "job" }
  end,
  permit = function(client)
    local permits = client:expirable_semaphore "job"
    permits:init(1)
    return permits
  end,
}

--- A handle of that kind. `connect(url)` makes its clients.
function leased.handle(kind, urls, connect)
  local clients = {}
  for i, url in ipairs(urls) do
    clients[i] = connect(url)
  end
  return MAKERS[kind](clients[1], clients[2], clients[3])
end

-- Passes each relay method on to all of `list`; `fired()` sums their counts.
local function relay_group(list)
  local group = {}
  function group.fired()
    local total = 0
    for _, relay in ipairs(list) do
      total = total + relay:stats().fired
    end
    return total
  end
  return setmetatable(group, {
    __index = function(_, method)
      return function(_, options)
        for _, relay in ipairs(list) do
          relay[method](relay, options)
        end
      end
    end,
  })
end

--- Returns `ours`, a handle behind `relay` with these client options and its scripts loaded; `rival`, a direct handle
--- that conflicts with it; and `urls`, the direct addresses.
function leased.scene(rig, kind, options)
  local urls, relayed_urls, list = {}, {}, {}
  for i = 1, kind == "red lock" and 3 or 1 do
    local server = i == 1 and rig.server or rig.start_server()
    list[i] = relays.start(server.port)
    urls[i], relayed_urls[i] = server.url, list[i].url
  end
  local scene = { urls = urls, relay = relay_group(list) }
  scene.ours = leased.handle(kind, relayed_urls, function(url)
    options.url = url
    return rig.client(options)
  end)
  scene.rival = leased.handle(kind == "reader" and "writer" or kind, urls, function(url)
    return rig.client { url = url }
  end)
  local hold = assert(scene.ours:acquire { wait = 10, lease = 30 })
  assert(hold:extend(20))
  assert(hold:release())
  redlatch.sleep(kind == "red lock" and 0.1 or 0) -- its slowest member may still be answering
  return scene
end

--- Whether `hold:call` works on this kind.
function leased.guards(kind)
  return kind ~= "red lock"
end

--- Raises unless the rival can have it within a few seconds, which a leftover with a long lease would prevent.
function leased.expect_free(scene)
  assert(assert(scene.rival:acquire { wait = 3 }):release())
end

return leased
