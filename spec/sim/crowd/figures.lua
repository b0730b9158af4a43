-- What the manual promises of a waiting room, measured on a crowd that has run.
local function by(field)
  return function(a, b)
    return a[field] < b[field] or a[field] == b[field] and a.id < b.id
  end
end

local function select_sorted(visitors, wanted, field)
  local chosen = {}
  for _, visitor in ipairs(visitors) do
    chosen[#chosen + 1] = visitor[wanted] and visitor or nil
  end
  table.sort(chosen, by(field))
  return chosen
end

local function median(numbers)
  table.sort(numbers)
  return numbers[math.ceil(#numbers / 2)]
end

local function spans_outage(crowd, from, to)
  return from < crowd.outage_ends and to > crowd.outage
end

-- The most that were inside, and the mean share of the places taken while the room was open and anyone waited.
local function occupancy(crowd)
  local changes, inside, most, looked, taken, next_look = {}, 0, 0, 0, 0, 1
  for _, visitor in ipairs(crowd.admitted) do
    local ends = math.min(visitor.left_at or math.huge, visitor.let_in_at + crowd.stay) - 0.001
    changes[#changes + 1] = { at = visitor.let_in_at, id = 1 }
    changes[#changes + 1] = { at = ends, id = -1 }
  end
  table.sort(changes, by "at")
  for _, change in ipairs(changes) do
    while crowd.looks[next_look] and crowd.looks[next_look].at < change.at do
      local look = crowd.looks[next_look]
      if look.at > crowd.opens and look.waiting > 0 then
        looked, taken = looked + 1, taken + inside
      end
      next_look = next_look + 1
    end
    inside = inside + change.id
    most = math.max(most, inside)
  end
  return most, taken / looked / crowd.capacity
end

-- The most that were let in over any span, beyond `rate` for each of its seconds.
local function burst(crowd)
  local level, most, last = 0, 0, 0
  for _, visitor in ipairs(select_sorted(crowd.admitted, "let_in_at", "let_in_at")) do
    level, last = math.max(level - (visitor.let_in_at - last) * crowd.rate, 0) + 1, visitor.let_in_at
    most = math.max(most, level)
  end
  return math.floor(most + 0.01)
end

-- From how far behind anyone on time was overtaken, in places among those who got in; and by how many seconds the eager
-- got in before the punctual visitor who was next ahead of them.
local function order(crowd)
  local line, furthest, overtaken, gains, ahead = select_sorted(crowd.admitted, "ticket", "ticket"), 0, 0, {}, nil
  for place, visitor in ipairs(line) do
    visitor.place = place
    if visitor.is_eager and ahead then
      gains[#gains + 1] = ahead.let_in_at - visitor.let_in_at
    elseif not visitor.is_eager and not visitor.is_phone then
      ahead = visitor
    end
  end
  for _, visitor in ipairs(crowd.admitted) do
    furthest = math.max(furthest, visitor.place)
    overtaken = math.max(overtaken, visitor.is_phone and 0 or furthest - visitor.place)
  end
  return overtaken, median(gains)
end

local function gained_by_returning(crowd)
  local gained = 0
  for _, visitor in ipairs(select_sorted(crowd.visitors, "least_ticket", "arrives")) do
    gained = gained + (visitor.ticket and visitor.ticket < visitor.least_ticket and 1 or 0)
  end
  return gained
end

-- Chi-squared of the tenth in which the early arrived against the tenth that they drew: 81 degrees of freedom.
local function unevenness(crowd)
  local early, cells, sum = select_sorted(crowd.visitors, "was_early", "arrives"), {}, 0
  for at, visitor in ipairs(early) do
    visitor.tenth = math.ceil(10 * at / #early)
  end
  early = select_sorted(early, "ticket", "ticket")
  for at, visitor in ipairs(early) do
    local cell = 10 * (visitor.tenth - 1) + math.ceil(10 * at / #early)
    cells[cell] = (cells[cell] or 0) + 1
  end
  for cell = 1, 100 do
    sum = sum + ((cells[cell] or 0) - #early / 100) ^ 2 / (#early / 100)
  end
  return sum
end

-- No estimate can know of an outage to come, so waits that include it are left out.
local function estimates(crowd)
  local errors, missing = {}, 0
  for _, visitor in ipairs(crowd.admitted) do
    for _, estimate in ipairs(visitor.is_phone and {} or visitor.estimates) do
      local wait = visitor.let_in_at - estimate.at
      if wait > 60 and not spans_outage(crowd, estimate.at, visitor.let_in_at) then
        errors[#errors + 1] = estimate.eta and math.abs(estimate.eta - wait) / wait
        missing = missing + (estimate.eta and 0 or 1)
      end
    end
  end
  return median(errors), missing / (missing + #errors)
end

--- Returns a list of `{ text, figure }`, each with its `most` or `least` if it is a promise, and whether all are kept.
return function(crowd)
  local most_inside, use = occupancy(crowd)
  local overtaken, eager_gain = order(crowd)
  local error_share, missing_share = estimates(crowd)
  local lost = 0
  for _ in pairs(crowd.lost_places) do
    lost = lost + 1
  end
  local figures = {
    { "Visitors let in", #crowd.admitted },
    { "Most inside", most_inside, most = crowd.capacity },
    { "Largest burst beyond the rate", burst(crowd), most = crowd.rate },
    { "Furthest overtaking of one on time, in places", overtaken, most = crowd.capacity },
    { "Median gain of asking ten times a second, in seconds", eager_gain, most = 2 },
    { "Visitors who gained by leaving and returning", gained_by_returning(crowd), most = 0 },
    { "Chi-squared of the draw, with 81 expected", unevenness(crowd), least = 40, most = 135 },
    { "Places taken while people wait, %", 100 * use, least = 90 },
    { "Median error of the estimate for waits above a minute, %", 100 * error_share, most = 25 },
    { "Such waits with no estimate yet, %", 100 * missing_share },
    { "Visitors on time who were passed over, outage included", lost, most = 0 },
    { "Keys left beside the rules", crowd.keys_left, most = 0 },
  }
  local all_kept = true
  for _, figure in ipairs(figures) do
    figure.is_kept = figure[2] <= (figure.most or math.huge) and figure[2] >= (figure.least or -math.huge)
    all_kept = all_kept and figure.is_kept
  end
  return figures, all_kept
end
