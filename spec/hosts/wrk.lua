-- Load from wrk, for counts that the specs' own HTTP client is too slow for.
local process = require "spec.support.process"

local wrk = {}

-- wrk stops by the clock only, so the script ends it at the count.
local SCRIPT = [[
local left, failed = 0, 0
function init(args) left = tonumber(args[1]) end
function response(status)
  left, failed = left - 1, failed + (status == 200 and 0 or 1)
  if left == 0 then
    print("failed " .. failed)
    os.exit(0)
  end
end
]]

--- Sends requests on 100 connections until `count` are answered. Returns how many answers were not 200.
function wrk.send(url, count)
  local script = process.write_file(process.temp_dir() .. "/count.lua", SCRIPT)
  local _, output = process.run({ "wrk", "-t1", "-c100", "-d240s", "-s", script, url, count }, { timeout = 250 })
  return tonumber((assert(output:match("failed (%d+)"), output)))
end

--- Starts steady load. The function returned ends it, and gives the numbers of answers and of failed ones among them.
function wrk.start(url, connections)
  local load = process.spawn { "wrk", "-t1", "-c" .. connections, "-d60s", "--timeout=30s", url }
  return function()
    load:signal("INT")
    local _, output = load:wait()
    return tonumber((assert(output:match("(%d+) requests in"), output))),
      tonumber(output:match("responses: (%d+)") or 0)
  end
end

return wrk
