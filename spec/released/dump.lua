-- Loads a frozen dump into a server as if no time had passed.
--
-- A dump is `{ taken_at, { key, type, ttl, word... }... }`, in milliseconds, where a `ttl` of -1 is none. In place of
-- words a stream has entries, each `{ id, word... }`.
local dump = {}

local DAY = 86400000

local unpack = table.unpack or unpack

local function milliseconds(server)
  local time = server:call "TIME"
  return tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)
end

-- A stored time is a number of milliseconds or microseconds within a day of the dump.
local function shift_times(word, taken_at, shift)
  return (
    word:gsub("%d+", function(digits)
      for _, scale in ipairs { 1, 1000 } do
        if math.abs(tonumber(digits) / scale - taken_at) < DAY then
          return ("%.0f"):format(tonumber(digits) + shift * scale)
        end
      end
    end)
  )
end

local WRITERS = { string = "SET", hash = "HSET", list = "RPUSH", zset = "ZADD", stream = "XADD" }

--- Stores a dump as if it had been taken `age` seconds ago (0 by default).
function dump.load(server, taken, age)
  local moment = milliseconds(server) - (age or 0) * 1000
  for _, entry in ipairs(taken) do
    for _, stored in ipairs(entry.type == "stream" and entry or { entry }) do
      local words = {}
      for i, word in ipairs(stored) do
        -- ZADD takes each score before its member.
        local place = entry.type ~= "zset" and i or i % 2 == 1 and i + 1 or i - 1
        words[place] = shift_times(word, taken.taken_at, moment - taken.taken_at)
      end
      server:call(WRITERS[entry.type], entry.key, unpack(words))
    end
    if entry.ttl >= 0 then
      server:call("PEXPIREAT", entry.key, moment + entry.ttl)
    end
  end
end

return dump
