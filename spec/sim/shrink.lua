-- Takes steps and faults out of a failing plan, for as long as it breaks the same promise.
local run = require "spec.sim.run"

local MOST_RUNS = 600

local function without(plan, list, from, count)
  local smaller = {}
  for name, value in pairs(plan) do
    smaller[name] = value
  end
  smaller[list] = table.move(plan[list], 1, from - 1, 1, {})
  table.move(plan[list], from + count, #plan[list], from, smaller[list])
  return smaller
end

return function(plan, promise)
  local runs = 0
  local function thin(list)
    local before, count = #plan[list], #plan[list]
    while count >= 1 do
      local from = 1
      while from <= #plan[list] and runs < MOST_RUNS do
        local smaller = without(plan, list, from, count)
        local failure = run(smaller).failure
        runs = runs + 1
        if failure and failure.promise == promise then
          plan = smaller
        else
          from = from + count
        end
      end
      count = count > 1 and math.ceil(count / 2) or 0
    end
    return #plan[list] < before
  end
  repeat
    local fewer_faults, fewer_steps = thin "faults", thin "steps"
  until not (fewer_faults or fewer_steps)
  return plan
end
