-- The keys of the handle's stock. kinds/cart/cart.lua has the same for each line.
-- stylua: ignore
return {
  totals = KEY.name, details = KEY.details, feed = KEY.feed, units = KEY.units, waiting = KEY.waiting,
  KEY.orders, KEY.buyers, KEY.reservations, KEY.orders_2, KEY.buyers_2, KEY.reservations_2,
}
