--- Redisson's distributed locks and synchronizers. docs/api.md is the reference.
local core = require("redlatch.core")

-- nginx keeps a C module that its master has loaded, but reads Lua files again on a reload.
if core.version ~= 3 then
  error("redlatch was upgraded under a running process: restart it")
end

local methods = require("redlatch.methods")
local observe = require("redlatch.observe")

---@type redlatch
local redlatch = {
  _VERSION = "2.0.0",
  new = observe.new(methods.new),
  multi_lock = observe.group("multi_lock"),
  red_lock = observe.group("red_lock"),
  cart = observe.group("cart"),
  now = core.now,
  sleep = methods.sleep,
  use_host = require("redlatch.host").use,
  null = core.null,
}

return redlatch
