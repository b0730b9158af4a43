-- The whole number in KEYS[1], or nil if there is no such key.
local text = redis.call("GET", KEYS[1])
if text and not string.find(text, "^%-?%d+$") then
  error({ err = "WRONGTYPE the key holds a string that is not a count" })
end
return tonumber(text)
