-- Who waits, for an inspection. Both functions return the number of callers, and a list of ids.
local census = {}

-- Adds the callers that other clients have reported in the last 2 s. A report is
-- "<client uuid>:<1 for a shared kind, or 0> <callers>".
function census.with_reports(count, ids)
  local now, latest = require("client.lib.now"), {}
  local reports = redis.call("ZRANGEBYSCORE", KEY.census, string.format("%d", now - 2000), "+inf", "LIMIT", "0", "1000")
  for _, report in ipairs(reports) do
    local reporter, callers = string.match(report, "^(%S+) (%d+)$")
    if reporter ~= ARG.reporter and string.sub(reporter, -1) == string.sub(ARG.reporter, -1) then
      count, latest[reporter], ids[#ids + 1] = count + callers - (latest[reporter] or 0), callers, reporter
    end
  end
  return count, ids
end

-- With those in hand_off.lua's queue whose client still listens. If none is heard though one has just asked, as behind
-- a proxy, all count.
function census.with_queue(queue)
  local witness = require("client.lib.witness")
  local count, entries, heard = redis.call("ZCARD", queue), redis.call("ZRANGE", queue, "0", "499"), {}
  for _, entry in ipairs(entries) do
    heard[#heard + 1] = witness.subscribers(queue .. ":" .. string.sub(entry, 1, 36)) ~= 0 and entry or nil
  end
  heard = not heard[1] and redis.call("PTTL", queue) > 7900 and entries or heard
  return census.with_reports(count - #entries + #heard, heard)
end

return census
