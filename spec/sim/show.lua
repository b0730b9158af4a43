-- Values as a trace prints them: the same text on every run.
local show = {}

local LONGEST = 70

function show.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    return tostring(a) < tostring(b)
  end)
  return keys
end

function show.value(value)
  local sort = type(value)
  if sort == "string" then
    local text = #value > LONGEST and value:sub(1, 30) .. "..." .. value:sub(33 - LONGEST) or value
    return '"' .. text:gsub("[^ -~]", "?") .. '"'
  elseif math.type(value) == "float" then
    return ("%.14g"):format(value)
  elseif sort == "function" or sort == "userdata" then
    return sort == "function" and "fn" or "null"
  elseif sort ~= "table" then
    return tostring(value)
  elseif getmetatable(value) then
    return rawget(value, "label") or "object"
  end
  local parts = {}
  for i, item in ipairs(value) do
    parts[i] = show.value(item)
  end
  local listed = #parts
  for _, key in ipairs(show.sorted_keys(value)) do
    if math.type(key) ~= "integer" or key > listed then
      parts[#parts + 1] = tostring(key) .. " = " .. show.value(value[key])
    end
  end
  return "{" .. table.concat(parts, ", ") .. "}"
end

--- Plain data as Lua source, with each item of a list of tables on a line.
function show.source(value, indent)
  if type(value) ~= "table" then
    return math.type(value) == "float" and ("%.14g"):format(value) or ("%q"):format(value)
  end
  local parts, inner = {}, (indent or "") .. "  "
  for i, key in ipairs(show.sorted_keys(value)) do
    parts[i] = value[1] and show.source(value[i], inner) or key .. " = " .. show.source(value[key], inner)
  end
  if indent and type(value[1]) ~= "table" then
    return parts[1] and "{ " .. table.concat(parts, ", ") .. " }" or "{}"
  end
  return "{\n" .. inner .. table.concat(parts, ",\n" .. inner) .. ",\n" .. (indent or "") .. "}"
end

function show.list(...)
  local parts = table.pack(...)
  for i = 1, parts.n do
    parts[i] = show.value(parts[i])
  end
  return table.concat(parts, ", ")
end

return show
