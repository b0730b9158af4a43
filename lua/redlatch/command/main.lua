--- The `redlatch` command. docs/command.md is the reference.
local connect = require("redlatch.command.connect")
local exit = require("redlatch.command.exit")
local find = require("redlatch.command.find")
local open_objects = require("redlatch.command.objects")
local read_options = require("redlatch.command.options")
local text = require("redlatch.command.text")
local words = require("redlatch.command.words")

local WIDEST_NAME, SIGINT = 40, 2

---@type table<string, fun(options: redlatch.command.Options): integer?, integer?>
local commands = { run = require("redlatch.command.run") }

---@param column string
---@param width integer
---@return string
local function pad(column, width)
  return column .. (" "):rep(math.max(width - #column, 0) + 2)
end

function commands.list(options)
  local objects = open_objects(options)
  local pattern = options.prefix:gsub("[%[%]*?\\]", "\\%0") .. (options.pattern or "*")
  local keys, kinds = find.all(objects.client, pattern, options.counts)
  -- All are read first, so that a failure leaves no half of a list.
  local found, name_width, kind_width = {}, 0, 0
  for _, key in ipairs(keys) do
    found[#found + 1] = objects:read(key, kinds[key])
  end
  for _, object in ipairs(found) do
    name_width = math.max(name_width, math.min(#object.name, WIDEST_NAME))
    kind_width = math.max(kind_width, #words.kind(object))
  end
  for at, object in ipairs(found) do
    if options.json then
      io.write(at == 1 and "[\n" or ",\n", text.json(object))
    else
      io.write(pad(text.printable(object.name), name_width), pad(words.kind(object), kind_width))
      io.write(words.summary(object), "\n")
    end
  end
  io.write(not options.json and "" or found[1] and "\n]\n" or "[]\n")
end

---@param objects redlatch.command.Objects
---@param name string
---@return redlatch.command.Object
local function read_one(objects, name)
  local key = objects.options.prefix .. name
  local kind = find.kind(objects.client, key)
  local object = objects:add_remains(key, kind and objects:read(key, kind))
  if not object then
    local exists = objects.client:call("EXISTS", key) == 1
    exit.fail(exit.NEGATIVE, key .. (exists and " holds other data" or " is free, or does not exist"))
  end
  return object --[[@as redlatch.command.Object]]
end

function commands.show(options)
  local object = read_one(open_objects(options), options.name)
  io.write(options.json and text.json(object) or words.details(object), "\n")
end

function commands.release(options)
  local objects, key = open_objects(options), options.prefix .. options.name
  local object, was_held = read_one(objects, options.name), false
  if object.counts then
    exit.fail(exit.NEGATIVE, ("%s is no lock: its kind is %s"):format(key, words.kind(object)))
  elseif not object.holders[1] then
    exit.fail(exit.NEGATIVE, key .. (object.period and " is free, and its period stays used" or " is free"))
  end
  -- Readers go first. Freeing the writer may let new ones in.
  local sides = objects:sides(key, object.kind == "once" and "lock" or object.kind)
  for at = #sides, 1, -1 do
    local held = at == 1 and object.mode ~= "read" or at == 2 and (object.mode == "read" or #object.holders > 1)
    was_held = held and exit.unless_failed(sides[at]:force_release()) or was_held
  end
  if not was_held then
    exit.fail(exit.NEGATIVE, key .. " was freed by its holder first")
  elseif options.json then
    io.write(text.json({ name = object.name, kind = object.kind, removed = object.holders }), "\n")
    return
  end
  for _, holder in ipairs(object.holders) do
    io.write("removed ", words.party(holder), " from ", text.printable(object.name), "\n")
  end
end

function commands.check(options)
  local findings = exit.unless_failed(connect(options, options.prefix):check())
  if options.json then
    io.write(text.json(findings), "\n")
  else
    for _, finding in ipairs(findings) do
      io.write(text.printable(finding.server .. ": " .. finding.code .. ": " .. exit.reworded(finding.message)), "\n")
    end
    io.write(findings[1] and "" or "nothing found\n")
  end
  return findings[1] and exit.NEGATIVE
end

--- A message may quote a misplaced argument, such as a URL without its --url.
---@param message string
---@param arguments string[]
---@return string
local function without_passwords(message, arguments)
  for at, word in ipairs(arguments) do
    local after_option = at > 1 and arguments[at - 1]:find("^%-%-?pass")
    if after_option or word:find(":.*@") or word:lower():find("pass%a*=") then
      local from, to = message:find(word:match("^%-%-[%w-]+=(.+)") or word, 1, true)
      message = from and message:sub(1, from - 1) .. "***" .. message:sub(to + 1) or message
    end
  end
  return message
end

---@param arguments string[]
---@return integer status
return function(arguments)
  local options
  local finished, outcome, signal = xpcall(function()
    options = read_options(arguments)
    return commands[options.command](options)
  end, debug.traceback)
  if not finished and type(outcome) == "string" and outcome:find("interrupted!", 1, true) then
    finished, outcome, signal = true, exit.INTERRUPTED, SIGINT
  end
  if finished then
    if signal then
      exit.by_signal(signal)
    end
    return outcome or exit.OK
  elseif type(outcome) ~= "table" then
    error(outcome, 0)
  end
  ---@cast outcome redlatch.command.Failure
  local message = without_passwords(outcome.message, arguments)
  io.stdout:flush()
  if options and options.json then
    io.stderr:write(text.json({ error = message }), "\n")
  else
    io.stderr:write("redlatch: ", text.printable(message), "\n", outcome.usage and outcome.usage .. "\n" or "")
  end
  return outcome.status
end
