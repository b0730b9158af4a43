-- Follows some stocks through Redis, request by request, and judges every call by stock_rules.lua.
--
-- Each change needs a call of its own that was under way and would have made it. Each answer must have been true at
-- some moment of its call. So the stocks need their feeds, which give the order of the changes within one script.
local rules = require "spec.sim.features.stock_rules"

local Books = {}
Books.__index = Books

local RULES = { "per_buyer", "reservation", "opens", "closes", "wait_list" }
local DID_NOTHING = { unavailable = true, overloaded = true, closed = true, redis = true }
local IN_DOUBT = { unknown = true, unreplicated = true }
local NO_ORDER_MADE = { sold_out = true, over_limit = true, taken = true, not_open = true, ended = true }

local function now_of(self)
  return math.floor(self.world:server():time() / 1000)
end

local function describe_all(orders)
  local texts = {}
  for at, order in ipairs(orders) do
    texts[at] = rules.describe(order)
  end
  return table.concat(texts, " + ")
end

--- An order that the API gave, as the books have it.
function Books.from_api(order)
  order.ends = order.expires_at and math.floor(order.expires_at * 1000 + 0.5)
  return order
end

local function answer_for(call, verdict)
  if verdict.code then
    return table.concat({ verdict.code, call.cart and (verdict.line or 1) or "", verdict.unit or "" }, " ")
  end
  local orders, book = verdict.changes or verdict.same, call.lines[1].book
  local place = orders[1].state == "waiting"
    and (rules.position(rules.waiting(book), orders[1]) or #rules.waiting(book) + 1)
  return ("%s %s %s"):format(verdict.changes and "changed" or "same", describe_all(orders), place or "")
end

-- Notes what each call that is under way could be told now.
local function note_answers(self)
  local now = now_of(self)
  for _, call in ipairs(self.open) do
    local verdict = call.lines and rules.verdict(call, now)
    local answer = verdict and not verdict.changes and answer_for(call, verdict) or call.view and call.view(now)
    call.could_hear[answer or ""] = true
    -- The second copy of an extend gets the order as it stands.
    local order = call.has_extended and call.lines[1].book.by_id[call.id]
    call.could_hear[order and answer_for(call, { same = { order } }) or ""] = true
  end
end

-- `causes` has, by call, what that call is told if it made the change.
local function note_change(self, title, causes, has_cause)
  self.world:check(has_cause, "a stock changes only as a call asks", "%s", title)
  self.changes[#self.changes + 1] = { title = title, causes = causes, generation = self.generation }
end

local function note_whole_change(self, book, title, answer_if_cause)
  local causes = {}
  for _, call in ipairs(self.open) do
    causes[call] = call.book == book and answer_if_cause(call) or nil
  end
  note_change(self, book.name .. " " .. title, causes, next(causes))
end

local function store(book, order)
  book.orders[rules.position(book.orders, book.by_id[order.id]) or #book.orders + 1] = order
  book.by_id[order.id] = order
end

local function read_events(self, book)
  local events = {}
  for _, entry in ipairs(self.world:redis("XRANGE", book.feed_key, "(" .. (book.cursor or 0), "+")) do
    local field, units = {}, {}
    for at = 1, #entry[2], 2 do
      field[entry[2][at]] = entry[2][at + 1]
    end
    for unit in (field.units or ""):gmatch "[^,]+" do
      units[#units + 1] = unit
    end
    local order = { id = field.order, state = field.state, count = tonumber(field.count), data = field.data }
    order.buyer, order.ends, order.units = field.buyer, field.state == "reserved" and field.expires_ms or nil, units
    book.cursor, events[#events + 1] = entry[1], order
    book.events[#book.events + 1] = { cursor = entry[1], text = rules.describe(order) }
  end
  return events
end

-- Applies the lapses and the turns in the wait list that come next among a book's events.
local function apply_what_time_did(self, book, events, earlier_rules)
  local now = now_of(self)
  while events[1] do
    local event = events[1]
    local before = book.by_id[event.id]
    local after
    if event.state == "expired" then
      after = before and rules.aged(book, before, now)
      after = after == before and before and rules.aged({ rules = earlier_rules }, before, now) or after
    elseif before and before.state == "waiting" and event.state == "reserved" then
      after = rules.next_served(book, now)
    else
      return
    end
    local text = rules.describe(table.remove(events, 1))
    local is_due = after and after ~= before and rules.describe(after) == text
    self.world:check(is_due, "an order lapses in time, and the oldest that fits is served", "%s", text)
    store(book, after)
    note_answers(self)
  end
end

local function give_up_units(book, before, after, units)
  for _, unit in ipairs(before and before.state == "sold" and before.units or {}) do
    if not rules.position(units, unit) and not (after.state == "sold" and rules.position(after.units, unit)) then
      table.remove(book.shelf, rules.position(book.shelf, unit))
      book.total = book.total - 1
    end
  end
end

-- The next event of each book, if it has one, is one call's change: a script is on one stock, or is a cart's.
local function apply_next_change(self, news)
  local causes, count, title, effect = {}, 0, "", nil
  for _, book in ipairs(self) do
    local event = news[book].events[1]
    count, title = count + (event and 1 or 0), event and title .. " " .. rules.describe(event) or title
  end
  for _, call in ipairs(count > 0 and self.calls or {}) do
    local is_late_copy = call.copies_until
      and call.generation < self.generation
      and self.world:now() < call.copies_until
    local verdict = (is_late_copy or not call.has_ended)
      and call.lines
      and #call.lines == count
      and rules.verdict(call, now_of(self))
    local matches = verdict and verdict.changes
    for at, order in ipairs(matches or {}) do
      local event = news[call.lines[at].book].events[1]
      matches = matches and event and rules.describe(event) == rules.describe(order)
    end
    if matches then
      causes[call], effect =
        is_late_copy and call.answer or answer_for(call, verdict), { call = call, orders = verdict.changes }
      call.has_extended = call.method == "extend" and not call.cart
      self.may_remove = self.may_remove or call.removes
    end
  end
  if count == 0 then
    return false
  end
  note_change(self, title, causes, effect)
  for at, order in ipairs(effect.orders) do
    local book = effect.call.lines[at].book
    if self.may_remove then
      give_up_units(book, book.by_id[order.id], order, news[book].shelf)
    end
    table.remove(news[book].events, 1)
    store(book, order)
  end
  self.may_remove = nil
  note_answers(self)
  return true
end

local function read_stock(self, book)
  local field = self.world:redis("HMGET", book.key, "left", "reserved", "sold", "units", table.unpack(RULES))
  local found = { exists = field[1] ~= false, rules = {}, events = {}, earlier_rules = book.rules }
  for at, name in ipairs(RULES) do
    found.rules[name] = tonumber(field[4 + at] or "")
  end
  found.total = found.exists and field[1] + field[2] + field[3]
  found.reserved, found.sold = tonumber(field[2] or 0), tonumber(field[3] or 0)
  if field[4] then
    local scores, number = self.world:redis("ZRANGE", book.feed_key:gsub("feed", "units"), 0, -1, "WITHSCORES"), {}
    found.shelf, found.states = {}, {}
    for at = 1, #scores, 2 do
      found.shelf[#found.shelf + 1], number[scores[at]] = scores[at], scores[at + 1] % 1e12
      found.states[scores[at]] = ({ "free", "reserved", "sold" })[math.floor(scores[at + 1] / 1e12) + 1]
    end
    table.sort(found.shelf, function(a, b)
      return number[a] < number[b]
    end)
  end
  return found
end

local function without(list, others)
  local left = {}
  for _, item in ipairs(list or {}) do
    left[#left + 1] = not rules.position(others, item) and item or nil
  end
  return left
end

local function spell_rules(values)
  local words = {}
  for at, name in ipairs(RULES) do
    words[at] = values[name] and ("%d"):format(values[name]) or "-"
  end
  return table.concat(words, " ")
end
Books.spell_rules = spell_rules

local function apply_existence_and_rules(self, book, found)
  if found.exists ~= book.exists then
    note_whole_change(self, book, found.exists and "is made" or "is deleted", function(call)
      local fits = call.method == "init"
        and found.total == call.total
        and spell_rules(found.rules) == spell_rules(call.rules)
      return (found.exists and fits or not found.exists and call.method == "delete") and "true"
    end)
    self.generation = self.generation + 1
    book.exists, book.total, book.rules, book.shelf = found.exists, found.total or 0, found.rules, found.shelf
    book.orders, book.by_id, book.events, book.cursor = {}, {}, {}, nil
  elseif spell_rules(found.rules) ~= spell_rules(book.rules) then
    note_whole_change(self, book, "gets the rules " .. spell_rules(found.rules), function(call)
      local wanted = call.method == "configure" and call.configured(book.rules)
      return wanted and spell_rules(wanted) == spell_rules(found.rules) and "true"
    end)
    book.rules = found.rules
  end
end

local function apply_total(self, book, found)
  local added, removed, by =
    without(found.shelf, book.shelf), without(book.shelf, found.shelf), found.total - book.total
  local answer = ("%d"):format(found.total - found.reserved - found.sold)
  note_whole_change(self, book, "changes by " .. by, function(call)
    if call.method == "add" and call.units and book.shelf then
      return table.concat(without(call.units, book.shelf), ",") == table.concat(added, ",") and #added == by and answer
    elseif call.method == "remove" and book.shelf and not rules.unfree_unit(book, call.units) then
      return #without(removed, call.units) == 0 and #call.units == -by and answer
    end
    return call.method == "add" and not book.shelf and call.count == by and answer
  end)
  book.total, book.shelf = found.total, found.shelf
end

local function compare(self, book, found)
  local function items(state)
    return rules.items(book, function(order)
      return order.state == state
    end)
  end
  local adds_up = found.reserved == items "reserved" and found.sold == items "sold" and rules.available(book) >= 0
  self.world:check(adds_up, "the counts are those of the orders that the feed gives", "%s", book.name)
  self.world:check(not book.shelf or #found.shelf == found.total, "no unit is lost", "%s", book.name)
  for _, unit in ipairs(found.shelf or {}) do
    self.world:check(found.states[unit] == rules.unit_state(book, unit), "a unit is as its order has it", "%s", unit)
  end
end

local function observe(self)
  local news = {}
  note_answers(self)
  for _, book in ipairs(self) do
    local found = read_stock(self, book)
    apply_existence_and_rules(self, book, found)
    news[book], found.events = found, found.exists and read_events(self, book) or {}
    if found.exists and found.total > book.total then
      apply_total(self, book, found)
    end
  end
  repeat
    for _, book in ipairs(self) do
      apply_what_time_did(self, book, news[book].events, news[book].earlier_rules)
    end
  until not apply_next_change(self, news)
  for _, book in ipairs(self) do
    if book.exists and news[book].total ~= book.total then
      apply_total(self, book, news[book])
    end
    compare(self, book, news[book])
  end
  note_answers(self)
end

--- Before a call. One on an order has what rules.verdict takes. One on a whole stock has its `book`, its `method`, and
--- `view(now)`, which gives what it is told if it changes nothing.
function Books:begin(call)
  call.could_hear, call.generation = {}, self.generation
  self.open[#self.open + 1], self.calls[#self.calls + 1] = call, call
end

--- After a call, with its answer in the words of `answer_for` or of its `view`.
function Books:finish(call, code, answer, is_calm)
  table.remove(self.open, rules.position(self.open, call))
  local may_repeat = not is_calm
    and call.lines
    and not call.cart
    and (not NO_ORDER_MADE[code] or call.generation < self.generation)
  call.has_ended = true
  call.answer = not (DID_NOTHING[code] or IN_DOUBT[code]) and answer
  call.did_nothing, call.may_repeat = DID_NOTHING[code], may_repeat
end

--- Calls `method` of a stock or a cart on an order.
function Books:order(task, call, handle, ...)
  self:begin(call)
  local result, _, code, line, unit = handle[call.method](handle, ...)
  local answer
  if result then
    local orders = {}
    for at, order in ipairs(result.lines or { result }) do
      orders[at] = Books.from_api(order)
    end
    answer = ("%s %s %s"):format(result.changed and "changed" or "same", describe_all(orders), orders[1].place or "")
  else
    answer = answer_for(call, { code = code, line = line, unit = not call.cart and line or unit })
  end
  self:finish(call, code, answer, task.run:calm())
  -- The manual allows a delayed copy of a call that succeeded to count in a stock that has been made anew since.
  call.copies_until = result and not task.run:calm() and self.world:now() + task.run.plan.client.io_timeout
end

-- Gives the change a call of its own, if need be by moving another change to another call.
local function match(change, made, tried)
  for _, call in ipairs(change.candidates) do
    if not tried[call] then
      tried[call] = true
      local key = call.lines and change.generation or 0
      made[call] = made[call] or {}
      if not made[call][key] or match(made[call][key], made, tried) then
        made[call][key] = change
        return true
      end
    end
  end
end

--- Once all calls are over.
function Books:check()
  local made, could_have = {}, {}
  for _, change in ipairs(self.changes) do
    change.candidates = {}
    for _, call in ipairs(self.calls) do
      local answer = change.causes[call]
      -- Its caller may have heard of the stock that was there before.
      local was_resent = call.lines and call.copies_until and call.generation < change.generation
      local fits = not call.answer or call.answer == answer or call.may_repeat or was_resent
      if answer and not call.did_nothing and fits then
        table.insert(change.candidates, call)
        could_have[call] = could_have[call] or call.answer == answer and change
      end
    end
    local promise = "a call changes a stock at most once, and not if it says that it did not"
    self.world:check(match(change, made, {}), promise, "%s", change.title)
  end
  local claimed = {}
  for _, call in ipairs(self.calls) do
    local is_true = not call.answer or call.could_hear[call.answer] or could_have[call]
    self.world:check(is_true, "a stock's answer was true during its call", "%s gave %s", call.method, call.answer)
    if call.answer and call.answer:find "^changed" and call.method ~= "extend" then
      self.world:check(not claimed[could_have[call]], "changed is true for one caller", "%s", call.answer)
      claimed[could_have[call]] = true
    end
  end
end

--- `books` is a list of `{ name, key, feed_key }`, whose keys all contain `text`.
return function(world, books, text)
  books.world, books.open, books.calls, books.changes, books.generation = world, {}, {}, {}, 0
  for _, book in ipairs(books) do
    book.exists, book.total, book.rules, book.orders, book.by_id, book.events = false, 0, {}, {}, {}, {}
  end
  world:server():watch(text, function()
    observe(books)
  end)
  return setmetatable(books, Books)
end
