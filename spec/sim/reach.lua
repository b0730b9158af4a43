-- Counts the methods, options and result codes that runs have met.
local reach = { seen = {} }

local function note(word)
  reach.seen[word] = (reach.seen[word] or 0) + 1
end

function reach.note_call(method, ...)
  note("method " .. method)
  for i = 1, select("#", ...) do
    local argument = select(i, ...)
    for name in pairs(type(argument) == "table" and not getmetatable(argument) and argument or {}) do
      if type(name) == "string" then
        note("option " .. name)
      end
    end
  end
end

function reach.note_code(code)
  if type(code) == "string" then
    note("code " .. code)
  end
end

return reach
