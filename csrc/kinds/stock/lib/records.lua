-- What calls were told, for their other copies. A record is "<digest of the call> <outcome>", by the call's deadline.
--
-- A call is known by its client, its deadline and what it asks, so that orders need carry no id of their own. Two such
-- calls are under way together, so a refusal that is true for one is true for both. An extend's terms have its id.
return function(ledger)
  local records, kept, last_deadline, found = {}, {}, nil, nil

  -- Copies differ in the flags and marks of their terms.
  local function digest(deadline, terms, id, buyer)
    local first, flags, rest = string.match(terms, "^([^ ]* [^ ]* [^ ]* [^ ]*) (%a*) [^ ]* (.*)$")
    local call = ARG.client .. deadline .. first .. string.gsub(flags, "d", "")
    return redis.sha1hex(call .. #id .. " " .. id .. #buyer .. " " .. buyer .. rest)
  end

  function records.find(deadline, ...)
    if deadline ~= last_deadline then
      last_deadline, found = deadline, {}
      for _, record in ipairs(redis.call("ZRANGEBYSCORE", KEY.order_records, deadline, deadline)) do
        found[string.sub(record, 1, 40)] = string.sub(record, 42)
      end
    end
    return next(found) and found[digest(deadline, ...)]
  end

  function records.keep(outcome, deadline, ...)
    kept[#kept + 1], kept[#kept + 2] = deadline, digest(deadline, ...) .. " " .. outcome
  end

  -- A deletion comes first, or the records would be refused at maxmemory.
  function records.write()
    local key, latest = KEY.order_records, 0
    for at = 1, #kept, 2 do
      latest = math.max(latest, kept[at])
    end
    if kept[1] then
      local lapsed = math.min(redis.call("ZCOUNT", key, "-inf", string.format("%d", ledger.now - 1000)), 200)
      redis.call("ZREMRANGEBYRANK", key, lapsed > 0 and "0" or "1", string.format("%d", math.max(lapsed - 1, 0)))
      redis.call("ZADD", key, unpack(kept))
      local lengthen = require("client.lib.lengthen")
      lengthen(key, latest - ledger.now + 1000)
    end
  end

  return records
end
