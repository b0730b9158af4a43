-- Begins to suspect the holders whose channel is empty, and removes nobody.
local suspect = require("hold.lib.suspect")

suspect(require("client.lib.now"), function()
  return true
end)
return 0
