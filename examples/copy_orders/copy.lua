-- Copies a stock's feed into SQLite, each event exactly once, and runs until it is stopped. Needs luadbi-sqlite3.
--   lua copy.lua STOCK DATABASE [--trim]
--
-- The cursor is committed together with the events that lead up to it. So wherever the copier is killed, it goes on
-- from the last event that the database has. --trim then drops the copied events: use it if no one else reads the feed.
-- The table `units` has the named units that each order holds.
local DBI = require "DBI"
local redlatch = require "redlatch"

local name, path, trims = arg[1], arg[2], arg[3] == "--trim"
assert(path and (trims or not arg[3]), "usage: copy.lua STOCK DATABASE [--trim]")

local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
local stock = client:stock(name)
local database = assert(DBI.Connect("SQLite3", path))
database:autocommit(true) -- the transactions below are our own

-- Returns the first row, if there is one.
local function sql(text, ...)
  local statement = assert(database:prepare(text))
  assert(statement:execute(...))
  local row = statement:fetch()
  statement:close()
  return row
end

sql "PRAGMA busy_timeout = 10000"
sql "CREATE TABLE IF NOT EXISTS cursors (stock TEXT PRIMARY KEY, cursor TEXT)"
sql "CREATE TABLE IF NOT EXISTS changes (stock TEXT, cursor TEXT, at REAL, id TEXT, state TEXT, count INTEGER)"
sql [[CREATE TABLE IF NOT EXISTS orders
  (stock TEXT, id TEXT, buyer TEXT, state TEXT, count INTEGER, data TEXT, PRIMARY KEY (stock, id))]]
sql "CREATE TABLE IF NOT EXISTS units (stock TEXT, id TEXT, unit TEXT, PRIMARY KEY (stock, id, unit))"
sql("INSERT OR IGNORE INTO cursors VALUES (?, '0')", name)

local function stored_cursor()
  return sql("SELECT cursor FROM cursors WHERE stock = ?", name)[1]
end

local function store(after, events)
  sql "BEGIN IMMEDIATE"
  if stored_cursor() == after then -- or else a second copier has got there first
    for _, event in ipairs(events) do
      local id, buyer, state, count = event.order.id, event.order.buyer, event.order.state, event.order.count
      sql("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", name, event.cursor, event.at, id, state, count)
      sql("REPLACE INTO orders VALUES (?, ?, ?, ?, ?, ?)", name, id, buyer, state, count, event.order.data)
      sql("DELETE FROM units WHERE stock = ? AND id = ?", name, id)
      for _, unit in ipairs((state == "reserved" or state == "sold") and event.order.units or {}) do
        sql("INSERT INTO units VALUES (?, ?, ?)", name, id, unit)
      end
    end
    sql("UPDATE cursors SET cursor = ? WHERE stock = ?", events[#events].cursor, name)
  end
  sql "COMMIT"
end

local OUTAGES = { unavailable = true, unreplicated = true, redis = true }

while true do
  local cursor = stored_cursor()
  if trims then
    stock:trim(cursor) -- if this fails, the next one drops more
  end
  local events, message, code = stock:events { after = cursor, wait = 10 }
  if events and events[1] then
    store(cursor, events)
  elseif OUTAGES[code] then
    io.stderr:write(message, "\n")
    redlatch.sleep(1)
  elseif code and stored_cursor() == cursor then
    error(message, 0)
  end
end
