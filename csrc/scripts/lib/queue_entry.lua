-- What a release needs to know of this waiter: its field, the TTL to hand over with, and whether it wants a token.
return function()
  local lease = tonumber(ARGV[5]) < 2000 and ARGV[5] or "2000"
  return ARGV[2] .. " " .. lease .. (KEYS[5] and " 1" or " 0")
end
