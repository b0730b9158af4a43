-- Runs a crowd of `count` visitors, and returns whether the room kept its promises, and the figures as text.
local measure = require "spec.sim.crowd.figures"
local new_world = require "spec.sim.world"
local run_crowd = require "spec.sim.crowd.visitors"

return function(count, seed)
  local crowd
  local world = new_world({ seed = seed, quiet = true }):play(function(its_world)
    crowd = run_crowd(its_world, count)
  end)
  if world.failure then
    return false, world.failure.promise .. ": " .. world.failure.detail
  end
  local figures, all_kept = measure(crowd)
  local lines =
    { ("%d visitors, %d calls, capacity %d, rate %d"):format(count, world.calls, crowd.capacity, crowd.rate) }
  for at, figure in ipairs(figures) do
    lines[at + 1] = ("%-7s %-58s %8.5g"):format(figure.is_kept and "ok" or "FAILED", figure[1], figure[2])
  end
  return all_kept, table.concat(lines, "\n")
end
