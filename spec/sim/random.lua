-- Streams of random numbers. Each part of a run has its own, so that taking one part out leaves the others alone.
local driver = require "sim_driver"

--- The stream that these words name.
return function(...)
  local self, state = {}, driver.hash(0x2545f4914f6cdd1d, table.concat({ ... }, " "))

  --- A whole number of 53 bits.
  function self.bits()
    state = state + 0x9e3779b97f4a7c15
    return driver.mix(state)
  end

  function self.fraction()
    return self.bits() / 2 ^ 53
  end

  function self.integer(low, high)
    return low + self.bits() % (high - low + 1)
  end

  function self.chance(probability)
    return self.fraction() < probability
  end

  function self.pick(list)
    return list[self.integer(1, #list)]
  end

  --- `value` with that probability, or else nil.
  function self.maybe(probability, value)
    if self.chance(probability) then
      return value
    end
  end

  --- Seconds in whole milliseconds, with each order of magnitude as likely as the next.
  function self.span(low, high)
    return math.floor(low * (high / low) ^ self.fraction() * 1000 + 0.5) / 1000
  end

  --- One of the tables in `list`, by its `weight`.
  function self.weighted(list)
    local total = 0
    for _, item in ipairs(list) do
      total = total + item.weight
    end
    local left = self.fraction() * total
    for _, item in ipairs(list) do
      left = left - item.weight
      if left < 0 then
        return item
      end
    end
    return list[#list]
  end

  return self
end
