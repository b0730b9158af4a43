--- Turns each server-side script into a C header that defines it: kinds/lock/acquire.lua gives `acquire_script` in
--- kinds/lock/acquire.lua.h. Runs on any Lua, as: embed.lua SOURCE_FOLDER TARGET_FOLDER SCRIPT...
---
--- It pastes in what a script requires, and gives each named key and argument a position. client/inputs.h is the other
--- half. The script becomes one line, so its comments must be whole lines.
local source_folder, target_folder = arg[1], arg[2]

---@param path string
---@return string?
local function read(path)
  local file = io.open(path, "rb")
  local text = file and file:read("*a")
  return file and file:close() and text
end

---@param path string
---@return string
local function gather(path)
  local lines = {}
  for indented in assert(read(source_folder .. "/" .. path), "cannot read " .. path):gmatch("[^\n]+") do
    local line = indented:gsub("^ +", "")
    if not line:find("^%-%-") then
      assert(not line:find(" %-%- "), path .. ": a comment must have a line of its own")
      assert(not line:find("KEYS%[%d") and not line:find("ARGV%[%d"), path .. ": name the key or argument")
      lines[#lines + 1] = line:gsub('require%("([%w_.]+)"%)', function(name)
        local module = gather(name:gsub("%.", "/") .. ".lua")
        -- A module that only returns a function needs no second one around it.
        local only = module:match("^return (function%(.* end)$")
        return only and "(" .. only .. ")" or "(function() " .. module .. " end)()"
      end)
    end
  end
  return table.concat(lines, " ")
end

--- Adds the names that follow `word` in the text to a list, which also maps each to its position.
---@param list table
---@param text string
---@param word string
---@return table list
local function collect(list, text, word)
  for name in text:gmatch("%f[%w_]" .. word .. "%.([%w_]+)") do
    if not list[name] then
      list[#list + 1] = name
      list[name] = #list
    end
  end
  return list
end

---@param text string
---@return boolean
local function can_empty_key(text)
  for command in text:gmatch('"(%u+)"') do
    if command:find("DEL") or command:find("REM") or command:find("POP") or command == "UNLINK" then
      return true
    end
  end
  return false
end

--- Replaces the names of keys, or of arguments. Returns the text, and the lists for the request and for each item.
---@param text string
---@param word "KEY"|"ARG"
---@param array "KEYS"|"ARGV"
---@param absent string what stands in the position of an absent one
---@return string text
---@return table once
---@return table each
local function place(text, word, array, absent)
  -- Proxies route by the first key.
  local once = collect({}, word == "KEY" and text:find("%f[%w_]M?A?Y?B?E?_?KEY%.") and "KEY.name" or "", word)
  once[0] = #collect(once, text, word)
  collect(once, text, "MAYBE_" .. word)
  if word == "KEY" and #once > 0 and can_empty_key(text) then
    collect(once, "KEY.absent", word)
  end
  local each = collect({}, text, "ITEM_" .. word)
  each[0] = 0
  text = text:gsub("%f[%w_]([%u_]*)" .. word .. "%.([%w_]+)", function(form, name)
    if form == "ITEM_" then
      return ("%s[%d * item + %d]"):format(array, #each, #once - #each + each[name])
    end
    local slot = ("%s[%d]"):format(array, once[name])
    return form == "MAYBE_" and ("(%s ~= %s and %s)"):format(slot, absent, slot) or slot
  end)
  return text, once, each
end

---@param keys table
---@param arguments table
---@return string
local function input_list(keys, arguments)
  local function join(list, before)
    return (#list > 0 and before .. table.concat(list, ", " .. before) .. ", " or "") .. "NULL"
  end
  local shape = "{(const rl_key *const[]){%s},\n        (const rl_argument[]){%s}, %d, %d}"
  return shape:format(join(keys, "&key_"), join(arguments, "argument_"), keys[0], arguments[0])
end

---@param path string
---@return string
local function header(path)
  local text, keys, item_keys = place(gather(path), "KEY", "KEYS", "KEYS[1]")
  local arguments, item_arguments
  text, arguments, item_arguments = place(text, "ARG", "ARGV", '""')
  local has_command = text:find("%f[%w_]COMMAND%f[^%w_]") ~= nil
  local open_ended = #item_keys + #item_arguments > 0 or has_command
  if has_command and #keys > 0 then
    text = ("local KEYS = { unpack(KEYS, #KEYS - %d) } "):format(#keys - 1) .. text
  end
  local items = #item_keys > 0 and ("((#KEYS - %d) / %d)"):format(#keys, #item_keys)
    or ("((#ARGV - %d) / %d)"):format(#arguments, #item_arguments)
  text = text:gsub("%f[%w_]ITEMS%f[^%w_]", items)
  text = text:gsub("%f[%w_]COMMAND%f[^%w_]", ("unpack(ARGV, %d)"):format(#arguments + 1))
  local shape = 'static rl_own_script %s_script = {\n    .code.source = RL_LITERAL("%s"),\n'
    .. "    .once = %s,\n    .each = %s,\n    .open_ended = %s,\n};\n"
  return shape:format(
    path:match("([%w_]+)%.lua$"),
    (text:gsub('[\\"?]', "\\%0")),
    input_list(keys, arguments),
    input_list(item_keys, item_arguments),
    tostring(open_ended)
  )
end

-- A header that has not changed keeps its time, so that only its users are compiled again.
for at = 3, #arg do
  local text, target = header(arg[at]), target_folder .. "/" .. arg[at] .. ".h"
  if read(target) ~= text then
    local file = assert(io.open(target, "wb"))
    assert(file:write(text))
    assert(file:close())
  end
end
