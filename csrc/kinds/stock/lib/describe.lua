-- Stores an order's details, and returns them.
return function(ledger, stock, id, details)
  if not stock.has_details then
    stock.has_details = true
    ledger.set(stock, "details", "1")
  end
  stock.described = stock.described or {}
  stock.described[id] = details
  ledger.add("HSET", stock.keys.details, id, details)
  return details
end
