-- Each rule is a field of the object's hash, and its new value: "-" to remove it, or false to leave it.
return function(rules)
  for _, rule in ipairs(rules) do
    if rule[2] == "-" then
      redis.call("HDEL", KEY.name, rule[1])
    elseif rule[2] then
      redis.call("HSET", KEY.name, rule[1], rule[2])
    end
  end
  return 1
end
