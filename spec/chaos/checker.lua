-- Reads a history and finds where it breaks a promise. It knows nothing of the library or of the faults.
local checks = {}

local function by_time(a, b)
  return a.time < b.time
end

local function list_at(map, key)
  map[key] = map[key] or {}
  return map[key]
end

-- Per resource, the events of the given kinds, each actor's in order.
local function per_resource(events, kinds)
  local groups = {}
  for _, event in ipairs(events) do
    if kinds[event.kind] then
      table.insert(list_at(groups, event.resource), event)
    end
  end
  return groups
end

-- The span for which each hold was promised to be valid, by id. A killed holder's last promise stands.
local function validity_spans(events, report)
  local spans = {}
  for _, event in ipairs(events) do
    local span = spans[event.id]
    if event.kind == "hold" then
      spans[event.id] = span or {}
    elseif event.kind == "valid" then
      if span.lost then
        report("a lost hold became valid again", span.lost, event)
      end
      span.first = span.first or event
      if event.deadline > (span.finish or 0) then
        span.finish, span.last = event.deadline, event
      end
    elseif event.kind == "yield" and span.first and event.time < span.finish then
      span.finish, span.last = event.time, event
    elseif event.kind == "invalid" then
      span.lost = event
    end
  end
  return spans
end

local function check_capacity(claims, report)
  table.sort(claims, by_time)
  local active = {}
  for _, claim in ipairs(claims) do
    local weight = claim.hold.weight
    for i = #active, 1, -1 do
      if active[i].span.finish <= claim.time then
        table.remove(active, i)
      else
        weight = weight + active[i].hold.weight
      end
    end
    if weight > claim.hold.capacity then
      local other = active[#active]
      local text = ("%s had more valid holders than it admits"):format(claim.hold.resource)
      report(text, other.hold, other.span.first, other.span.last, claim.hold, claim.span.first)
    end
    active[#active + 1] = claim
  end
end

--- Locks, read-write locks and both semaphores: the holds that are valid at any moment fit the resource's capacity.
function checks.exclusion(events, report)
  local spans = validity_spans(events, report)
  for _, holds in pairs(per_resource(events, { hold = true })) do
    local claims = {}
    for _, hold in ipairs(holds) do
      local span = spans[hold.id]
      claims[#claims + 1] = span.first and { hold = hold, span = span, time = span.first.time }
    end
    check_capacity(claims, report)
  end
end

--- Fencing tokens rise in the order of the grants.
function checks.tokens(events, report)
  for resource, tokens in pairs(per_resource(events, { token = true })) do
    table.sort(tokens, by_time)
    for i = 2, #tokens do
      if tokens[i].value <= tokens[i - 1].value then
        report(("the token of %s did not rise"):format(resource), tokens[i - 1], tokens[i])
      end
    end
  end
end

--- Each acknowledged increment wrote a value of its own, and the counter ends no lower than any of them.
function checks.writes(events, report)
  for resource, group in pairs(per_resource(events, { write = true, final = true })) do
    local text, seen, highest, final = ("a guarded write of %s was lost"):format(resource), {}, nil, nil
    for _, event in ipairs(group) do
      if event.kind == "final" then
        final = event
      elseif seen[event.value] then
        report(text, seen[event.value], event)
      else
        seen[event.value] = event
        highest = highest and highest.value > event.value and highest or event
      end
    end
    if highest and (not final or final.value < highest.value) then
      report(text, highest, final)
    end
  end
end

--- A confirmed change counts exactly once, and one in doubt once at most. Doubt may lose a permit, never make one.
function checks.counts(events, report)
  for resource, group in pairs(per_resource(events, { open = true, change = true, balance = true })) do
    local low, high = group[1].value, group[1].value
    for _, event in ipairs(group) do
      if event.kind == "balance" and (event.value < low or event.value > high) then
        local text = ("%s stood at %d, not between %d and %d"):format(resource, event.value, low, high)
        report(text, (table.unpack or unpack)(group))
      elseif event.code == "ok" then
        low, high = low + event.delta, high + event.delta
      elseif event.kind == "change" and event.delta < 0 then
        low = low + event.delta
      elseif event.kind == "change" and event.code ~= "unavailable" then
        high = high + event.delta
      end
    end
  end
end

local function check_orders(stock, report)
  for _, told in ipairs(stock.order) do
    local stored = stock.stored[told.id]
    local state = stored and stored.state
    local moved_on = told.state == "reserved" and state ~= "cancelled" and state
      or state == "cancelled" and stock.cancelling[told.id]
    if state ~= told.state and not moved_on then
      report(("an order of %s is not as its buyer was told"):format(told.resource), told, stored)
    end
  end
end

local function check_totals(stock, report)
  local terms, sold, by_buyer = stock.stock[1], 0, {}
  for _, order in pairs(stock.stored) do
    if order.state == "sold" then
      sold, by_buyer[order.buyer] = sold + order.count, (by_buyer[order.buyer] or 0) + order.count
      if by_buyer[order.buyer] > terms.limit then
        report(("a buyer exceeded the limit of %s"):format(terms.resource), terms, order)
      end
    end
  end
  table.sort(stock.counts, by_time)
  for _, counts in ipairs(stock.counts) do
    if counts.available < 0 or counts.available + counts.reserved + counts.sold ~= terms.initial then
      report(("the counts of %s do not add up"):format(terms.resource), terms, counts)
    end
  end
  local final = stock.counts[#stock.counts]
  if final.sold ~= sold then
    report(("the orders of %s come to %d"):format(terms.resource, sold), final)
  end
end

--- Stock is conserved, buyers stay within their limit, and an order ends as its buyer was told.
function checks.stock(events, report)
  local kinds = { stock = true, order = true, counts = true, stored = true, cancelling = true }
  for _, group in pairs(per_resource(events, kinds)) do
    local stock = { stock = {}, order = {}, counts = {}, stored = {}, cancelling = {} }
    for _, event in ipairs(group) do
      local list = stock[event.kind]
      list[(event.kind == "stored" or event.kind == "cancelling") and event.id or #list + 1] = event
    end
    check_orders(stock, report)
    check_totals(stock, report)
  end
end

local EXPECTED_CODES = " ok busy timeout lost unavailable unknown unreplicated no_quorum"
  .. " sold_out over_limit expired cancelled no_order "
local PASSING_STATES = " LOADING CLUSTERDOWN TRYAGAIN READONLY MASTERDOWN "

local function names_passing_state(message)
  for word in message:gmatch "%u+" do
    if PASSING_STATES:find(" " .. word .. " ", 1, true) then
      return true
    end
  end
end

--- A fault never shows as a caller's mistake, a bad configuration or a failed script.
function checks.errors(events, report)
  for _, event in ipairs(events) do
    if event.kind == "op" and not EXPECTED_CODES:find(" " .. event.code .. " ", 1, true) then
      if not (event.code == "redis" and names_passing_state(event.message)) then
        report(("%s failed with %s"):format(event.name, event.code), event)
      end
    end
  end
end

--- No actor crashes, and after healing each completes every workload.
function checks.progress(events, report)
  local finished, healed = 0, nil
  for _, event in ipairs(events) do
    if event.kind == "failure" then
      report(event.actor .. " failed", event)
    end
    finished = finished + (event.kind == "finished" and 1 or 0)
    healed = event.kind == "healed" and event or healed
  end
  if healed and finished < healed.actors then
    report(("only %d of %d actors finished"):format(finished, healed.actors), healed)
  end
end

--- Returns the violations, earliest first: `{ check, description, time, events }`.
return function(events)
  local violations = {}
  for name, check in pairs(checks) do
    check(events, function(description, ...)
      local involved = { ... }
      table.sort(involved, by_time)
      violations[#violations + 1] =
        { check = name, description = description, time = involved[#involved].time, events = involved }
    end)
  end
  table.sort(violations, by_time)
  return violations
end
