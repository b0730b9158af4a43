-- Percentiles, and the per-round figures that targets are judged on.
local stats = {}

--- The nearest-rank percentile, for a `fraction` above 0.
function stats.percentile(values, fraction)
  table.sort(values)
  return values[math.ceil(#values * fraction)]
end

function stats.median(values)
  table.sort(values)
  return (values[math.floor((#values + 1) / 2)] + values[math.ceil((#values + 1) / 2)]) / 2
end

--- The median, least and greatest of `figure(round)` over the rounds; nil if they do not have that figure.
function stats.summarize(rounds, figure)
  local values = {}
  for _, round in ipairs(rounds) do
    values[#values + 1] = figure(round)
  end
  return values[1] and { median = stats.median(values), least = values[1], greatest = values[#values] }
end

--- One contender's figure in a round.
function stats.figure(key, id)
  return function(round)
    return round[id] and round[id][key]
  end
end

--- One contender's figure over its rivals' in the same round. `best` picks among several (math.max by default).
function stats.ratio(key, id, rivals, best)
  return function(round)
    local figures = {}
    for i, rival in ipairs(rivals) do
      if not (round[rival] and round[rival][key]) then
        return nil
      end
      figures[i] = round[rival][key]
    end
    local figure, over = round[id] and round[id][key], (best or math.max)(table.unpack(figures))
    return figure and over > 0 and figure / over or nil
  end
end

return stats
