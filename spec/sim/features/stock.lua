-- Two stocks, each counted or named, with their carts, rules, wait lists and feeds. stock_books.lua is the judge.
local new_books = require "spec.sim.features.stock_books"
local rules = require "spec.sim.features.stock_rules"

local feature = { weight = 1.5, actions = {} }
feature.weights = { place = 5, settle = 4, crowd = 4, configure = 0.5, remake = 0.2, list = 0.6, reopen = 0.2 }
local actions = feature.actions

local UNITS = { "A", "B", "C", "D", "E", "F", "G" }

local function some_units(random, count)
  local first, units = random.integer(1, #UNITS), {}
  for at = 1, count do
    units[at] = UNITS[(first + 3 * at) % #UNITS + 1]
  end
  return units
end

-- Makes a call on a whole stock. `say` puts a result in the words of `call.view`.
local function perform(task, state, call, say, ...)
  local stock, view = task.client:stock(call.book.name), call.view
  function call.view(now)
    return not call.book.exists and (call.if_absent or "no_stock ") or view(now)
  end
  state.books:begin(call)
  local result, _, code, unit = stock[call.method](stock, ...)
  state.books:finish(call, code, code and code .. " " .. (unit or "") or say(result), task.run:calm())
end

local function once_current(book, view)
  return function(now)
    return not rules.is_behind(book, now) and view()
  end
end

local function say_number(number)
  return ("%d"):format(number)
end

local function init(task, state, book)
  local random, given, stored = task.random, { feed = true }, {}
  given.per_buyer, given.wait_list = random.maybe(0.4, random.integer(2, 4)), random.maybe(0.6, random.integer(1, 4))
  given.reservation = random.maybe(0.4, random.pick { 0.25, 1 })
  stored.per_buyer, stored.wait_list = given.per_buyer, given.wait_list
  stored.reservation = given.reservation and given.reservation * 1000
  local call = { method = "init", book = book, total = random.integer(1, 6), rules = stored, if_absent = "" }
  function call.view()
    return "false"
  end
  perform(task, state, call, tostring, book.is_named and some_units(random, call.total) or call.total, given)
end

function feature.setup(task)
  local books = {}
  for at, name in ipairs { "{shop}:lamps", "{shop}:seats" } do
    local feed_key = task.client:stock(name):feed_key()
    books[at] = { name = name, key = task.run.prefix .. name, feed_key = feed_key, is_named = task.random.chance(0.5) }
  end
  local state = { books = new_books(task.world, books, "{shop}"), shapes = {}, variants = 0, cursors = {} }
  state.carts = task.random.pick { 0, 0.3, 0.7 }
  for _, book in ipairs(books) do
    init(task, state, book)
  end
  return state
end

local function draw_shape(random, state, id)
  local shape = { id = id, buyer = random.maybe(0.95, "buyer " .. random.integer(1, 4)), lines = {} }
  local first, is_cart = random.pick { 1, 1, 2 }, random.chance(state.carts)
  for at = 1, is_cart and random.pick { 1, 2, 2, 2 } or 1 do
    local book = state.books[(first + at) % 2 + 1]
    local line = { book = book, count = random.pick { 1, 1, 1, 2, 2, 3 }, reservation = random.pick { 125, 500, 4000 } }
    line.units = random.chance(book.is_named and 0.4 or 0.01) and some_units(random, line.count) or nil
    line.per_buyer, shape.lines[at] = shape.buyer and random.maybe(0.2, 3), line
  end
  shape.cart = is_cart and (shape.lines[2] and "both" or shape.lines[1].book.name) or nil
  shape.wait_list = not is_cart and not shape.lines[1].units and random.chance(0.7)
  shape.data = random.maybe(0.2, "gift wrap")
  return shape
end

-- An id mostly goes with one shape, so most calls are proper repeats. Any other has data that tells it apart.
local function draw_call(task, state, is_new)
  local random, shapes = task.random, state.shapes
  local number = (is_new or not shapes[1]) and #shapes + 1 or math.max(1, #shapes - random.pick { 0, 0, 1, 2, 3, 5, 8 })
  shapes[number] = shapes[number] or draw_shape(random, state, tostring(number))
  local call = {}
  for name, value in pairs(random.chance(0.9) and shapes[number] or draw_shape(random, state, tostring(number))) do
    call[name] = value
  end
  if call.lines ~= shapes[number].lines then
    state.variants = state.variants + 1
    call.data = "variant " .. state.variants
  end
  return call
end

local function handle_for(task, call)
  local members = {}
  for at, line in ipairs(call.lines) do
    local options = { per_buyer = line.per_buyer, reservation = line.reservation / 1000 }
    members[at] = { task.client:stock(line.book.name, options), line.units or line.count }
  end
  return call.cart and task.redlatch.cart(members) or members[1][1]
end

function actions.place(task, state)
  local call = draw_call(task, state, task.random.chance(0.7))
  local purchase, line = { order = call.id, buyer = call.buyer, data = call.data }, call.lines[1]
  call.method = task.random.pick { "buy", "reserve", "reserve", "reserve" }
  call.wait_list = call.wait_list and call.method == "reserve" or nil
  if not call.cart then
    purchase.count, purchase.units, purchase.wait_list =
      not line.units and line.count or nil, line.units, call.wait_list
  end
  state.books:order(task, call, handle_for(task, call), purchase)
end

function actions.settle(task, state)
  local random, call, more = task.random, draw_call(task, state), nil
  local lines, line = {}, nil
  call.method =
    random.pick { "confirm", "confirm", "confirm", "extend", "unreserve", "cancel", "refund", "refund", "order" }
  if call.method == "refund" or random.chance(0.1) then
    call.cart, call.lines = nil, { random.pick(call.lines) }
  end
  for at, each in ipairs(call.lines) do
    line = { book = each.book, count = each.count, per_buyer = each.per_buyer, reservation = each.reservation }
    lines[at] = line
  end
  call.lines = lines
  if call.method == "confirm" then
    call.late = random.chance(0.7)
    more = { late = call.late }
  elseif call.method == "extend" then
    call.span = random.pick { 125, 2000 }
    more = call.span / 1000
  elseif call.method == "refund" then
    local order = line.book.by_id[call.id]
    call.kept_units = random.chance(0.3) and order and order.units and { random.pick(order.original_units) } or nil
    call.keep, call.removes =
      call.kept_units and 1 or random.pick { 0, 0, 1, 2 }, line.book.is_named and random.chance(0.2)
    more = { keep = call.kept_units or call.keep, remove = call.removes }
  end
  state.books:order(task, call, handle_for(task, call), call.id, more)
end

-- Calls that are ready together share a script.
function actions.crowd(task, state)
  local mix = task.random.pick { 0, 0.5, 1, 1 }
  for _ = 1, task.random.integer(2, 7) do
    task.run:fork(task, function(each)
      actions[each.random.chance(mix) and "place" or "settle"](each, state)
    end)
  end
end

function actions.restock(task, state)
  local random, book = task.random, task.random.pick(state.books)
  local call = { book = book, method = book.is_named and random.pick { "add", "add", "remove" } or "add" }
  call.units, call.count =
    book.is_named and some_units(random, random.integer(1, 2)) or nil, random.pick { -2, -1, 1, 2, 3 }
  call.view = once_current(book, function()
    if call.method == "remove" then
      local code, unit = rules.unfree_unit(book, call.units)
      return code and code .. " " .. unit
    elseif not call.units then
      return rules.available(book) + call.count < 0 and "sold_out "
    end
    local has_all = rules.position(book.shelf, call.units[1]) and rules.position(book.shelf, call.units[#call.units])
    return has_all and say_number(rules.available(book))
  end)
  perform(task, state, call, say_number, call.units or call.count)
end

function actions.configure(task, state)
  local random, book = task.random, task.random.pick(state.books)
  local name, moment = random.pick { "per_buyer", "wait_list", "opens", "closes" }, task.world:server():now()
  local is_time = name == "opens" or name == "closes"
  local value = random.chance(0.6) and (is_time and math.floor(moment) + random.integer(0, 2) or random.integer(1, 4))
  local call = { method = "configure", book = book }
  function call.configured(stored)
    local wanted = { [name] = value and value * (is_time and 1000 or 1) }
    setmetatable(wanted, { __index = stored })
    return not (wanted.opens and wanted.closes and wanted.closes <= wanted.opens) and wanted
  end
  function call.view()
    local wanted = call.configured(book.rules)
    return not wanted and "config " or state.books.spell_rules(wanted) == state.books.spell_rules(book.rules) and "true"
  end
  perform(task, state, call, tostring, { [name] = value })
end

function actions.reopen(task, state)
  local call = { method = "reopen", book = task.random.pick(state.books) }
  function call.view()
    return "true"
  end
  perform(task, state, call, tostring)
end

local function delete(task, state, book)
  perform(task, state, { method = "delete", book = book, if_absent = "false", view = function() end }, tostring)
end

function actions.remake(task, state)
  local book = task.random.pick(state.books)
  delete(task, state, book)
  init(task, state, book)
end

local function count(task, state, book)
  local function say(counts)
    return ("%d %d %d %d"):format(counts.available, counts.reserved, counts.sold, counts.waiting or 0)
  end
  local call = { method = "counts", book = book }
  call.view = once_current(book, function()
    local counts = { available = rules.available(book), waiting = #rules.waiting(book) }
    for _, held in ipairs { "reserved", "sold" } do
      counts[held] = rules.items(book, function(order)
        return order.state == held
      end)
    end
    return say(counts)
  end)
  perform(task, state, call, say)
end

function actions.count(task, state)
  local book = task.random.pick(state.books)
  count(task, state, book)
  local call = { method = "rules", book = book }
  function call.view()
    return state.books.spell_rules(book.rules)
  end
  perform(task, state, call, function(stored)
    for _, name in ipairs { "reservation", "opens", "closes" } do
      stored[name] = stored[name] and stored[name] * 1000
    end
    return state.books.spell_rules(stored)
  end)
end

local function list(task, state, book, method)
  local call, stock, texts = { method = method, book = book }, task.client:stock(book.name), {}
  function call.view(now)
    local expected = {}
    for at, item in ipairs(method == "units" and book.shelf or book.orders) do
      expected[at] = method == "units" and item .. rules.unit_state(book, item)
        or rules.describe(rules.aged(book, item, now))
    end
    if method == "orders" then
      table.sort(expected)
    end
    return book.exists and (method == "orders" or not rules.is_behind(book, now)) and table.concat(expected, " ")
  end
  state.books:begin(call)
  local ended, failure = pcall(function()
    for item, its_state in stock[method](stock) do
      texts[#texts + 1] = its_state and item .. its_state or rules.describe(state.books.from_api(item))
    end
  end)
  local code = not ended and tostring(failure):match "%((%l[%l_]+)%)$"
  task.world:check(ended or code, "an iterator raises with a code", "%s", tostring(failure))
  task.run:expect(code or nil, "no_stock")
  if method == "orders" then
    table.sort(texts)
  end
  state.books:finish(call, code and "unavailable", table.concat(texts, " "))
end

function actions.list(task, state)
  local book = task.random.pick(state.books)
  list(task, state, book, book.is_named and task.random.pick { "orders", "units" } or "orders")
end

-- Whether `events` are those of a feed that follow its so-manyth.
local function follows(books, feed, after, events)
  for at, event in ipairs(events) do
    local due = feed[after + at] or {}
    if due.cursor ~= event.cursor or due.text ~= rules.describe(books.from_api(event.order)) then
      return false
    end
  end
  return true
end

local function position_in(feed, cursor)
  for at, event in ipairs(feed) do
    if event.cursor == cursor then
      return at
    end
  end
end

-- A reader gets the events that follow its cursor, unless the feed no longer has them all. `feed.trimmed` is how many
-- someone may have trimmed.
function actions.follow(task, state)
  local book, world = task.random.pick(state.books), task.world
  local reader = book.name .. task.random.integer(1, 2)
  local stock, cursor, feeds = task.client:stock(book.name), state.cursors[reader], { book.events }
  local call = { method = "events", book = book }
  function call.view()
    feeds[#feeds + 1] = feeds[#feeds] ~= book.events and book.events or nil
  end
  state.books:begin(call)
  local events, _, code = stock:events { after = cursor, wait = task.random.pick { 0, 1 }, count = 5 }
  state.books:finish(call, "unavailable")
  task.run:expect(code, "trimmed", "no_stock")
  local is_next, is_kept = false, true
  for _, feed in ipairs(feeds) do
    local after, trimmed = position_in(feed, cursor), feed.trimmed or 0
    for start = after or 0, after or cursor and -1 or trimmed do
      is_next = is_next or events and follows(state.books, feed, start, events)
    end
    is_kept = is_kept and (not cursor or after and after >= trimmed)
  end
  world:check(not events or is_next, "a reader gets the feed's next events", "after %s", cursor)
  world:check(code ~= "trimmed" or not is_kept, "only a reader who has missed events gets trimmed", "after %s", cursor)
  if code == "trimmed" or events and events[1] then
    state.cursors[reader] = events and events[#events].cursor
  end
  if events and events[1] and task.random.chance(0.3) then
    book.events.trimmed = math.max(position_in(book.events, events[#events].cursor) or 0, book.events.trimmed or 0)
    task.run:expect(select(3, stock:trim(events[#events].cursor)), "no_stock")
  end
end

function feature.finish(task, state)
  for _, book in ipairs(state.books) do
    count(task, state, book)
    list(task, state, book, "orders")
    delete(task, state, book)
  end
  state.books:check()
end

return feature
