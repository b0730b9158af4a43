-- An expirable semaphore limits how many run at once, and takes back the permits of holders that die.
local redlatch = require "redlatch"

local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
local exports = client:expirable_semaphore("export-slots")
exports:init(3) -- false if another process set it first

-- A renewed permit lasts as long as the work does.
assert(exports:with({ wait = 5 }, function()
  print("free during the export:", exports:available())
end))

-- An unrenewed permit outlives this process, until its lease ends or anyone who has its id releases it.
local ticket = assert(exports:acquire(2, { wait = 5, lease = 60, renew = false })):ids()
print("free with a ticket out:", exports:available())
assert(exports:release(ticket))
print("free afterwards:", exports:available())
