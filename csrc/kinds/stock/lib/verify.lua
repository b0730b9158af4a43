-- Stops a stock that lacks a change which a client has seen confirmed. `seen` lists marks, each "<lineage>.<change>".
-- The epochs that have ended are listed newest first, and then "-" if older ones were dropped.
return function(ledger, stock, seen)
  local born, epoch, change = string.match(stock.history, "^(%d+)%.(%d+)%.(%d+)")
  for its_born, its_epoch, its_change in string.gmatch(seen, "(%d+)%.(%d+)%.(%d+)") do
    local last_change, oldest = its_epoch == epoch and change or 0, nil
    for ended in string.gmatch(its_epoch ~= epoch and redis.call("HGET", stock.totals, "epochs") or "", "%S+") do
      if ended == "-" and its_epoch - oldest < 0 then
        last_change = math.huge
      end
      oldest = string.match(ended, "^%d+")
      last_change = oldest == its_epoch and string.match(ended, "%d+$") or last_change
    end
    local is_lost = its_born == (born or "0") and its_change - last_change > 0
      or its_born ~= born and its_born - (born or 0) > 0
    if is_lost and its_born - (stock.stopped or -1) > 0 then
      stock.stopped, stock.shut = its_born, require("kinds.stock.lib.rolled_back")
      ledger.touch(stock)
    end
  end
end
