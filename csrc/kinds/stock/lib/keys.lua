-- The keys of the handle's stock, as open.lua takes them. kinds/cart/cart.lua has the same for each line.
-- stylua: ignore
return KEY.name, KEY.details, KEY.feed, KEY.units, KEY.waiting,
  KEY.orders, KEY.buyers, KEY.reservations, KEY.orders_2, KEY.buyers_2, KEY.reservations_2
