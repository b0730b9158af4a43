-- A red lock is held on a majority of independent servers, so it outlasts the failure of the rest.
--   REDIS_URLS="redis://one:6379 redis://two:6379 redis://three:6379" lua red_lock.lua
local redlatch = require "redlatch"

local urls = assert(os.getenv("REDIS_URLS"), "set REDIS_URLS to three or more URLs, separated by spaces")

local members = {}
for url in urls:gmatch("%S+") do
  members[#members + 1] = assert(redlatch.new(url)):lock("nightly-report")
end

assert(redlatch.red_lock(members):with(5, function(hold)
  print(("holding a majority of %d servers, for %.0f s unless renewed"):format(#members, hold:remaining()))
end))
