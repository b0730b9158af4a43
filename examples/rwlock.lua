-- Readers share a read-write lock, and a writer has it alone. The named owners stand in for other processes.
local redlatch = require "redlatch"

local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
local prices = client:rwlock("prices:lock")
local reader, writer = prices:reader(), prices:writer()

local writing = assert(writer:acquire(5))
assert(writing:call("SET", "prices:lamp", 42))
local _, refusal = reader:try { owner = "shop" }
print("a reader during the write:", refusal)

-- To downgrade, take the read side before giving up the write side: no other writer gets in between.
local reading = assert(reader:acquire(5))
assert(writing:release())

assert(reader:with({ wait = 5, owner = "shop" }, function(hold)
  print("a reader after the downgrade:", hold:call("GET", "prices:lamp"))
end))
_, refusal = writer:try { owner = "importer" }
print("a writer during the read:", refusal)
assert(reading:release())
