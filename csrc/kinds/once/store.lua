local keep = require("kinds.once.lib.keep")
local run = redis.pcall("HGET", KEY.name, ARG.id)

if type(run) == "string" then
  return keep(run, ARG.left_behind)
end
return redis.call("HGET", KEY.kept, "run") == ARG.id and 1 or 0
