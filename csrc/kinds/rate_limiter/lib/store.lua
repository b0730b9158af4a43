-- Stores the window's figures and count, where they have changed. A limiter that expires lasts `longest` from now.
return function(window, longest, windows, count_changed)
  local stored, fields, IDLE_MARGIN = window.stored, {}, 1000
  local function set(field, value)
    fields[#fields + 1] = field
    fields[#fields + 1] = type(value) == "number" and string.format("%d", value) or value
  end

  -- keepAliveTime has Java's takes prolong our configuration too. One that Java made without it gets none.
  local keep = not stored.rate and 0 or (stored.keep or 0) > 0 and stored.keep
  if window.rate ~= stored.rate or window.interval ~= stored.interval then
    set("rate", window.rate)
    set("interval", window.interval)
    set("type", "0")
    if keep then
      keep = math.max(keep, longest + IDLE_MARGIN)
      set("keepAliveTime", keep)
    end
  end
  if windows ~= stored.windows then
    set("redlatch_windows", windows)
  end
  local seal = window.seal(window.rate)
  if seal ~= stored.seal then
    set("redlatch_count", seal)
  end
  if fields[1] then
    redis.call("HSET", KEY.name, unpack(fields))
  elseif not count_changed and not (keep and redis.call("PTTL", KEY.name) < window.interval) then
    return
  end

  local free, life = string.format("%d", window.rate - window.permits), keep or redis.call("PTTL", KEY.name)
  if life < 0 then
    redis.call("SET", window.free_key, free)
    return
  end
  local ends = string.format("%d", math.ceil(window.now) + math.max(life, longest))
  redis.call("PEXPIREAT", window.takes_key, ends)
  redis.call("SET", window.free_key, free, "PXAT", ends)
  if keep then
    redis.call("PEXPIREAT", KEY.name, ends)
  end
end
