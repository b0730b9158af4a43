-- Keeps a call's reply for its later copies, and returns it. An error is not kept.
-- luacheck: ignore 212/item
return function(item, reply)
  local kept = type(reply) == "table" and reply.ok or reply
  if type(kept) ~= "table" then
    redis.call("SET", ITEM_KEY.record, kept, "PXAT", string.format("%d", ITEM_ARG.deadline + 1000))
  end
  return reply
end
