--- A plugin for lua-language-server, which by itself accepts `code == "bussy"`. It reports a string that is compared
--- with a value of one of our sets of words, and is none of them. docs/install.md says how to load it.
local files = require("files")
local guide = require("parser.guide")
local vm = require("vm")

local HOST = "core.diagnostics.param-type-mismatch"

---@param value table
---@param text string
---@return string? alias the set of ours that the value is from, if that lacks the text
local function set_without(value, text)
  local alias
  for object in vm.compileNode(value):eachObject() do
    local name = object.type == "global" and object.name
    if name == "string" or name == "any" or object[1] == text then
      return nil
    elseif object.type == "doc.type.string" then
      local declared = guide.getParentType(object, "doc.alias")
      alias = declared and declared.alias[1]:match("^redlatch%..*") or alias
    end
  end
  return alias
end

local check_parameters = require(HOST)

package.loaded[HOST] = function(uri, report)
  check_parameters(uri, report)
  local state = files.getState(uri)
  guide.eachSourceType(state and state.ast or {}, "binary", function(comparison)
    local value, text = comparison[1], comparison[2]
    if (comparison.op.type == "==" or comparison.op.type == "~=") and text and text.type == "string" then
      local alias = set_without(value, text[1])
      if alias then
        report({ start = text.start, finish = text.finish, message = ("%q is no %s."):format(text[1], alias) })
      end
    end
  end)
end
