-- Runs the holder's command and, unless that fails, `release(reply)`. `found` is 1 if the hold is there, or the
-- error of looking for it. Nothing that goes wrong in the release may hide that the command ran.
return function(found, release)
  if found ~= 1 then
    return type(found) == "table" and string.sub(found.err, 1, 10) ~= "WRONGTYPE " and found or { ok = ARG.refusal }
  end
  local reply = redis.pcall(COMMAND)
  if type(reply) ~= "table" or not reply.err then
    pcall(release, reply)
  end
  return reply
end
