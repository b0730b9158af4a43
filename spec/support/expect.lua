-- Assertions that need no test framework, so they also work in child processes and inside nginx.
local expect = {}

local function show(...)
  local words = {}
  for i = 1, select("#", ...) do
    words[i] = tostring((select(i, ...)))
  end
  return table.concat(words, ", ")
end

function expect.equal(expected, actual, ...)
  if actual ~= expected then
    error(("expected %s, got %s"):format(show(expected), show(actual, ...)), 2)
  end
end

function expect.between(low, high, actual)
  if type(actual) ~= "number" or actual < low or actual > high then
    error(("expected %s to %s, got %s"):format(low, high, show(actual)), 2)
  end
end

function expect.contains(text, actual)
  if type(actual) ~= "string" or not actual:find(text, 1, true) then
    error(("expected %q in: %s"):format(text, show(actual)), 2)
  end
end

local REFUSALS = { busy = true, timeout = true }

--- Checks a call's results for `nil, message, code` and returns the message.
function expect.failure(code, ...)
  local result, message, actual = ...
  if result ~= nil or actual ~= code or type(message) ~= "string" or REFUSALS[code] and message ~= code then
    error(("expected the failure %s, got %s"):format(code, show(...)), 2)
  end
  return message
end

--- Checks that `fn` raises a message containing `text`, and returns the message.
function expect.raises(text, fn)
  local returned, message = pcall(fn)
  if returned or not tostring(message):find(text, 1, true) then
    error(("expected an error about %q, got %s"):format(text, returned and "none" or show(message)), 2)
  end
  return message
end

return expect
