-- Stops a stock that lacks a change which a client has seen confirmed. `seen` lists marks, each "<lineage>.<change>".
return function(ledger, stock, seen)
  local lineage, change = string.match(seen, "^([^,]+)%.(%d+)$")
  if seen == "" or lineage and lineage == stock.lineage and tonumber(change) <= stock.changes then
    return
  end
  local born, epoch = string.match(stock.lineage or "0.0", "^(%d+)%.(%d+)$")

  -- The epochs that have ended are listed newest first, and then "-" if older ones were dropped.
  local function last_change_of(wanted)
    local oldest
    for ended in string.gmatch(wanted ~= epoch and redis.call("HGET", stock.keys.totals, "epochs") or "", "%S+") do
      if ended == "-" then
        return tonumber(wanted) < tonumber(oldest) and math.huge or 0
      end
      oldest = string.match(ended, "^%d+")
      if oldest == wanted then
        return tonumber(string.match(ended, "%d+$"))
      end
    end
    return wanted == epoch and stock.changes or 0
  end

  for its_born, its_epoch, its_change in string.gmatch(seen, "(%d+)%.(%d+)%.(%d+)") do
    local is_lost = its_born - born > 0 or its_born == born and tonumber(its_change) > last_change_of(its_epoch)
    if is_lost and its_born - (stock.stopped or -1) > 0 then
      stock.stopped, stock.shut = its_born, require("kinds.stock.lib.rolled_back")
      ledger.touch(stock)
    end
  end
end
