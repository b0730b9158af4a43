-- The command's reply is the run's value, so no crash can fall between the two.
local commit = require("hold.lib.commit")
local keep = require("kinds.once.lib.keep")
local run = redis.pcall("HGET", KEY.name, ARG.id)

return commit(type(run) == "string" and 1 or run, function(reply)
  -- Deletes nothing. But once a script has written, Redis lets it finish when memory is full.
  redis.call("HDEL", KEY.kept, "")
  reply = type(reply) == "number" and string.format("%d", reply) or type(reply) == "table" and reply.ok or reply
  return keep(run, type(reply) == "string" and reply or "")
end)
