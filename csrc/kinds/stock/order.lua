-- Buys, reserves, confirms, extends and reads orders.
return require("kinds.stock.lib.batch")(require("kinds.stock.lib.place"))
