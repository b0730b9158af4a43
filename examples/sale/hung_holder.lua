-- Takes the sale's lock and never finishes. The lock is renewed for as long as this process lives, and lapses within
-- one lease when it is killed.
local redlatch = require "redlatch"

local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))
local lease = tonumber(arg[1]) or 1

assert(client:lock("sale:lock", { lease = lease }):with(5, function()
  print("holding")
  io.flush()
  redlatch.sleep(60)
end))
