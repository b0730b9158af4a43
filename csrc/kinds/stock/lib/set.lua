-- Sets a field of a stock's main hash, with its next flush. The stock must have been touched.
return function(stock, name, value)
  local fields = stock.fields
  if fields then
    fields[#fields + 1], fields[#fields + 2] = name, value
  else
    stock.fields = { name, value }
  end
end
