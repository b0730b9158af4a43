-- The lineage of a stock's next change. If another server made the last one, it begins an epoch and notes where the
-- last ended. A lineage is "<when the stock was made, or 0>.<how long after that the epoch began>", in microseconds.
--
-- A restart and a promotion both give a new master_replid. Where INFO is refused, one epoch goes on.
return function(ledger, stock)
  local KEPT_EPOCHS, info = 16, redis.pcall("INFO", "replication")
  local at = type(info) == "string" and string.find(info, "master_replid:", 1, true)
  local server = at and string.sub(info, at + 14, at + 21) or stock.server or "-"
  local is_another = server ~= stock.server and stock.server ~= "-"
  stock.server = server
  if not stock.lineage then
    return string.format("0.%d", ledger.micros)
  elseif is_another then
    local born, epoch = string.match(stock.lineage, "^(%d+)%.(%d+)$")
    local ends = { string.format("%s.%d", epoch, stock.changes) }
    for ended in string.gmatch(redis.call("HGET", stock.keys.totals, "epochs") or "", "%S+") do
      ends[#ends + 1] = ended
    end
    ledger.set(
      stock,
      "epochs",
      table.concat(ends, " ", 1, math.min(#ends, KEPT_EPOCHS)) .. (ends[KEPT_EPOCHS + 1] and " -" or "")
    )
    return string.format("%s.%d", born, math.max(ledger.micros - born, epoch + 1))
  end
  return stock.lineage
end
