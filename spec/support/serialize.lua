-- Plain data as a Lua expression, for handing it to another process.
local function serialize(value)
  if type(value) == "table" then
    local fields = {}
    for key, item in pairs(value) do
      fields[#fields + 1] = ("[%s]=%s"):format(serialize(key), serialize(item))
    end
    return "{" .. table.concat(fields, ",") .. "}"
  elseif type(value) == "string" then
    local escaped = value:gsub("[^%w ]", function(character)
      return ("\\%03d"):format(character:byte())
    end)
    return '"' .. escaped .. '"'
  elseif type(value) == "number" then
    return value == math.huge and "1/0" or ("%.17g"):format(value)
  end
  assert(value == nil or type(value) == "boolean", "only plain data can go to another process")
  return tostring(value)
end

return serialize
