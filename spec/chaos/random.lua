-- A seeded generator (Park and Miller's) with its own state, giving the same sequence on every Lua.
local MODULUS = 2147483647

local Random = {}
Random.__index = Random

--- A number in (0, 1).
function Random:fraction()
  self.state = self.state * 48271 % MODULUS
  return self.state / MODULUS
end

function Random:between(low, high)
  return low + (high - low) * self:fraction()
end

--- A whole number from 1 to `count`.
function Random:up_to(count)
  return math.floor(self:fraction() * count) + 1
end

function Random:chance(probability)
  return self:fraction() < probability
end

function Random:pick(list)
  return list[self:up_to(#list)]
end

return function(seed)
  local random = setmetatable({ state = seed % (MODULUS - 1) + 1 }, Random)
  -- Small neighbouring seeds start out alike.
  for _ = 1, 4 do
    random:fraction()
  end
  return random
end
