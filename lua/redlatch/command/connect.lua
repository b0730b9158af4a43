--- Makes a connected client from the command line and the environment. `--wait` also waits for Redis.
local core = require("redlatch.core")
local exit = require("redlatch.command.exit")
local redlatch = require("redlatch")

local PASSING = { unavailable = true, unknown = true }

---@param name string
---@return string?
local function environment(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end

---@param options redlatch.command.Options
---@return redlatch.Options
local function settings_of(options)
  local settings = { username = environment("REDIS_USERNAME"), password = environment("REDIS_PASSWORD") }
  settings.allow_eviction, settings.replicas = options.allow_eviction, options.replicas
  if options.cacert or options.cert or options.key or options.insecure then
    settings.tls = { ca_file = options.cacert, cert_file = options.cert, key_file = options.key }
    if options.insecure then
      settings.tls.verify = false
    end
  end
  if not options.sentinel[1] and not options.master then
    settings.url = options.url or environment("REDIS_URL")
    return settings
  elseif options.url or not options.sentinel[1] or not options.master then
    exit.fail(exit.USAGE, "give --sentinel and --master together, and without --url")
  end
  settings.sentinel = { master = options.master, password = environment("REDIS_SENTINEL_PASSWORD") }
  for address in table.concat(options.sentinel, ","):gmatch("[^,%s]+") do
    table.insert(settings.sentinel, address)
  end
  return settings
end

---@param options redlatch.command.Options
---@param prefix string
---@param label? string
---@return redlatch.Client
return function(options, prefix, label)
  local settings = settings_of(options)
  settings.prefix, settings.label = prefix, label
  local client, message = exit.unless_raised(redlatch.new, settings)
  if not client then
    exit.fail(exit.USAGE, exit.reworded(message))
  end
  local deadline = redlatch.now() + (options.wait or 0)
  local reached, code
  repeat
    reached, message, code = client:call("TIME")
    if code == "config" and settings.url and message:find("is a cluster node", 1, true) then
      client = exit.unless_failed(core.new_on_cluster(nil, settings))
      reached, message, code = client:call("TIME")
    end
  until not PASSING[code] or redlatch.now() >= deadline or not redlatch.sleep(0.1)
  exit.unless_failed(reached, message, code)
  table.insert(exit.clients, client)
  return client
end
