-- The calls on one object, and the check that they could have happened one at a time (linearizability).
--
--   local entry = history:begin(apply, title)   before the call. Until it ends, it may take effect, or never
--   entry:happened(apply)                       it took effect by now. This `apply` can also compare the result
--   entry:did_nothing()
--   entry:in_doubt()                            it has taken effect by now, or never will
--   entry:ended(code, apply)                    whichever of those three the manual says for `code`
--
-- `apply(state)` returns the next state, or nil if the call cannot have happened in this one. A state is a number, a
-- string or a boolean.
local History, Entry = {}, {}
History.__index, Entry.__index = History, Entry

local MOST_TRIES = 200000

function History:begin(apply, title)
  local entry = { history = self, apply = apply, title = title, from = self.world:tick(), to = math.huge }
  self.entries[#self.entries + 1] = entry
  return setmetatable(entry, Entry)
end

--- What may happen at any time after this entry has, such as its undoing.
function Entry:may_lead_to(apply)
  local entry = self.history:begin(apply, self.title)
  entry.from, entry.cause = self.from, self
  return entry
end

function Entry:in_doubt()
  self.to = self.history.world:tick()
end

function Entry:happened(apply)
  self.apply, self.certain, self.to = apply or self.apply, true, self.history.world:tick()
end

function Entry:did_nothing()
  self.void = true
end

function Entry:ended(code, apply)
  if code == nil then
    self:happened(apply)
  elseif code == "unknown" or code == "unreplicated" then
    self:in_doubt()
  else
    self:did_nothing()
  end
end

--- Fails the run, with `promise`, unless some order explains every result.
function History:check(promise)
  local entries, done, seen, tries, furthest = {}, {}, {}, 0, 0
  for _, entry in ipairs(self.entries) do
    entries[#entries + 1] = not entry.void and entry or nil
  end

  -- An entry can come next if it began before every certain one that is left had ended, and has not been overtaken.
  local function explore(state, latest_start)
    local limit, blocker = math.huge, nil
    for i, entry in ipairs(entries) do
      if entry.certain and not done[entry] and entry.to < limit then
        limit, blocker = entry.to, i
      end
    end
    if not blocker then
      return true
    end
    furthest = entries[furthest] and entries[furthest].to > limit and furthest or blocker
    local next_ones, key = {}, { tostring(state), blocker }
    for i, entry in ipairs(entries) do
      if
        not done[entry]
        and entry.from < limit
        and entry.to > latest_start
        and (not entry.cause or done[entry.cause])
      then
        table.insert(next_ones, entry.certain and 1 or #next_ones + 1, entry)
        key[#key + 1] = i
      end
    end
    key, tries = table.concat(key, " "), tries + 1
    for _, entry in ipairs(not seen[key] and tries < MOST_TRIES and next_ones or {}) do
      local after = entry.apply(state)
      done[entry] = true
      if after ~= nil and explore(after, math.max(latest_start, entry.from)) then
        return true
      end
      done[entry] = nil
    end
    seen[key] = true
    return false
  end

  if not explore(self.initial, 0) then
    self.world:check(tries >= MOST_TRIES, promise, "no order of the calls explains %s", entries[furthest].title)
    self.world.undecided = true
  end
end

return function(world, initial)
  return setmetatable({ world = world, initial = initial, entries = {} }, History)
end
