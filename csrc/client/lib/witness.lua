-- Each gives nil where its command is refused.
local witness = {}

-- On this node only, and not by pattern.
function witness.subscribers(channel)
  return redis.pcall("PUBSUB", "NUMSUB", channel)[2]
end

local function info(section)
  local text = redis.pcall("INFO", section)
  return type(text) == "string" and text or ""
end

-- A primary that has been a replica meanwhile is another server, though its process is the same. A promotion sets the
-- second replication id. The first also changes when a replica attaches, which is no reason to wait.
function witness.server()
  local run_id, replication = string.match(info("server"), "run_id:(%w+)"), info("replication")
  local role, former = string.match(replication, "role:(%a)"), string.match(replication, "master_replid2:(%w+)")
  return run_id and run_id .. (role or "") .. (former or "")
end

return witness
