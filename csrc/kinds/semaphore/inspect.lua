-- Permits have no owner, so there are only waiters to show.
local census = require("wait.lib.census")
local _, no_count = require("client.lib.count")
if no_count then
  return no_count
end

local waiters, ids = census.with_queue(KEY.queue)
return { 0, waiters, {}, ids }
