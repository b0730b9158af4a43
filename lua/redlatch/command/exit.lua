--- The command's exit statuses, and how any part of it gives up with one.
local exit = {
  OK = 0,
  NEGATIVE = 1,
  USAGE = 64,
  REDIS = 69,
  LOST = 70,
  NOT_GRANTED = 75,
  CANNOT_RUN = 126,
  NOT_FOUND = 127,
  INTERRUPTED = 130,
}

--- What the library's messages call an option, and what the command line does.
local SPELLINGS = {
  ["allow_eviction = true"] = "--allow-eviction",
  ["replicas = 0"] = "--replicas 0",
  ['sentinel = { master = "name", "host:port" }'] = "--sentinel HOST:PORT --master NAME",
  [", which max_hold can limit"] = "",
  [". If you meant milliseconds, give seconds"] = "",
  ["tls.ca_file"] = "--cacert",
  ["tls.cert_file"] = "--cert",
  ["tls.key_file"] = "--key",
}

--- Makes the library's advice fit the command line.
---@param message string
---@return string
function exit.reworded(message)
  for option, flag in pairs(SPELLINGS) do
    message = message:gsub(option:gsub("%p", "%%%0"), flag)
  end
  return message
end

---@type redlatch.Client[]
exit.clients = {}

--- Ends the process by a signal. That runs no exit handler, so the clients are closed here.
---@param signal integer
function exit.by_signal(signal)
  for _, client in ipairs(exit.clients) do
    client:close()
  end
  require("redlatch.command.child").end_by(signal)
end

---@class redlatch.command.Failure
---@field status integer
---@field message string
---@field usage? string

---@param status integer
---@param message string
---@param usage? string
function exit.fail(status, message, usage)
  error({ status = status, message = message, usage = usage }, 0)
end

--- Returns the result of a call to the library, or gives up with its error.
---@generic T
---@param result T?
---@param message? string
---@param code? redlatch.Code
---@return T
function exit.unless_failed(result, message, code)
  if result == nil then
    exit.fail(exit.REDIS, ("%s (%s)"):format(exit.reworded(tostring(message)), code))
  end
  return result
end

--- Calls a function of the library that raises for a bad value, which here is the user's and not a program's.
---@param fn function
---@return any result
---@return any ...
function exit.unless_raised(fn, ...)
  local returned, result, message, code = pcall(fn, ...)
  if not returned then
    local bare = tostring(result):gsub("^.-:%d+: ", ""):gsub("^[%w_.:]+: ", "")
    exit.fail(exit.USAGE, exit.reworded(bare))
  end
  return result, message, code
end

return exit
