-- A multi lock takes all of its members or none. Transfers in opposite directions name the same two locks in opposite
-- orders, and still cannot deadlock.
local redlatch = require "redlatch"

local client = assert(redlatch.new(os.getenv("REDIS_URL") or "redis://127.0.0.1:6379"))

local function transfer(from, to, amount)
  local accounts = redlatch.multi_lock { client:lock(from .. ":lock"), client:lock(to .. ":lock") }
  assert(accounts:with(5, function(hold)
    local move = hold:script [[
      return { redis.call("DECRBY", KEYS[1], ARGV[1]), redis.call("INCRBY", KEYS[2], ARGV[1]) }
    ]]
    local balances = assert(move({ from, to }, { amount })) -- refused if either lock was lost
    print(("%s has %d, %s has %d"):format(from, balances[1], to, balances[2]))
  end))
end

assert(client:call("MSET", "checking", 100, "savings", 100))
transfer("checking", "savings", 30)
transfer("savings", "checking", 10)
