local window, refusal = require("kinds.rate_limiter.lib.window")

return refusal or math.max(window.rate - window.used(window.takes_until(window.start)), 0)
