-- Returns the lineage of a stock's next change, and this server. If another server made the last change, it begins an
-- epoch and notes where the last ended. A lineage is "<when the stock was made, or 0>.<how long after that the epoch
-- began>", in microseconds.
--
-- A restart and a promotion both give a new master_replid. Where INFO is refused, one epoch goes on.
return function(ledger, stock, lineage, change, last_server)
  local KEPT_EPOCHS, info = 16, redis.pcall("INFO", "replication")
  local at = type(info) == "string" and string.find(info, "master_replid:", 1, true)
  local server = at and string.sub(info, at + 14, at + 21) or last_server or "-"
  if not lineage then
    return string.format("0.%d", ledger.micros), server
  elseif server == last_server or last_server == "-" then
    return lineage, server
  end
  local born, epoch = string.match(lineage, "^(%d+)%.(%d+)$")
  local ends, set = { epoch .. "." .. change }, require("kinds.stock.lib.set")
  for ended in string.gmatch(redis.call("HGET", stock.totals, "epochs") or "", "%S+") do
    ends[#ends + 1] = #ends < KEPT_EPOCHS and ended or #ends == KEPT_EPOCHS and "-" or nil
  end
  set(stock, "epochs", table.concat(ends, " "))
  return string.format("%s.%d", born, math.max(ledger.micros - born, epoch + 1)), server
end
