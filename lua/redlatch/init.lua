--- Redisson's distributed locks and synchronizers. docs/api.md is the reference.
local core = require("redlatch.core")

-- nginx keeps a C module that its master has loaded, but reads Lua files again on a reload.
if core.version ~= 3 then
  error("redlatch was upgraded under a running process: restart it")
end

local methods = require("redlatch.methods")

---@type redlatch
local redlatch = {
  new = methods.new,
  multi_lock = core.groups.multi_lock,
  red_lock = core.groups.red_lock,
  cart = core.groups.cart,
  now = core.now,
  sleep = methods.sleep,
  use_host = require("redlatch.host").use,
  null = core.null,
}

return redlatch
