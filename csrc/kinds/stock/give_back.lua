-- Cancels and refunds orders.
return require("kinds.stock.lib.batch")()
