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

local MOST_TRIES, MOST_VISITS = 50000, 16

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

local function has_all(set, list)
  for _, entry in ipairs(list) do
    if not set[entry] then
      return false
    end
  end
  return true
end

-- Entries in doubt need not happen. So where the search has been with some to spare, it gains nothing with fewer.
local function is_new(visits, spare)
  for _, set in ipairs(visits) do
    if has_all(set, spare) then
      return false
    end
  end
  return true
end

--- Fails the run, with `promise`, unless some order explains every result. A search that takes too long marks the run
--- as `undecided`.
function History:check(promise)
  local doubtful, certain, done, visits, tries, furthest = {}, {}, {}, {}, 0, 1
  for _, entry in ipairs(self.entries) do
    doubtful[#doubtful + 1] = not entry.void and not entry.certain and entry or nil
    certain[#certain + 1] = not entry.void and entry.certain and entry or nil
  end
  table.sort(certain, function(a, b)
    return a.to < b.to
  end)

  -- An entry can come next if it began before the first certain one that is left had ended, and has not been overtaken.
  local function ready(list, first, limit, latest_start)
    local found, positions = {}, {}
    for at = first, #list do
      local entry = list[at]
      if
        entry.from < limit
        and entry.to > latest_start
        and not done[entry]
        and (not entry.cause or done[entry.cause])
      then
        found[#found + 1], positions[#positions + 1] = entry, at
      end
    end
    return found, positions
  end

  local function explore(state, first, latest_start)
    while done[certain[first]] do
      first = first + 1
    end
    if not certain[first] then
      return true
    end
    furthest, tries = math.max(furthest, first), tries + 1
    local next_ones, positions = ready(certain, first, certain[first].to, latest_start)
    local spare = ready(doubtful, 1, certain[first].to, latest_start)
    local key = ("%s %d %s"):format(state, first, table.concat(positions, " "))
    visits[key] = visits[key] or {}
    if tries >= MOST_TRIES or not is_new(visits[key], spare) then
      return false
    end
    local visit = {}
    for _, entry in ipairs(spare) do
      next_ones[#next_ones + 1], visit[entry] = entry, true
    end
    table.insert(visits[key], 1, visit)
    visits[key][MOST_VISITS + 1] = nil
    for _, entry in ipairs(next_ones) do
      local after = entry.apply(state)
      done[entry] = true
      if after ~= nil and explore(after, first, math.max(latest_start, entry.from)) then
        return true
      end
      done[entry] = nil
    end
    return false
  end

  if not explore(self.initial, 1, 0) then
    self.world:check(tries >= MOST_TRIES, promise, "no order of the calls explains %s", certain[furthest].title)
    self.world.undecided = true
  end
end

return function(world, initial)
  return setmetatable({ world = world, initial = initial, entries = {} }, History)
end
