-- What the audits of the workloads on stocks have in common.
local audit = {}

function audit.await_lapses(actor, stock)
  local deadline = actor.redlatch.now() + 10
  while assert(stock:counts()).reserved > 0 do
    assert(actor.redlatch.now() < deadline, "a reservation never lapsed")
    actor.redlatch.sleep(0.02)
  end
end

--- Every event of the feed.
function audit.events(stock)
  local all = {}
  repeat
    local events = assert(stock:events { after = all[1] and all[#all].cursor or "0" })
    for _, event in ipairs(events) do
      all[#all + 1] = event
    end
  until #events == 0
  return all
end

return audit
