-- The windows that are still in use beside the caller's, as "<per>:<until>" with the longest first. Returns the longest
-- of all, and the new list. The stored one is entered when a shorter takes its place, and is taken to have been used
-- just now, so a limiter with one `per` has no list.
return function(stored, interval, now)
  local pers, ends, displaced = {}, {}, (stored.interval or 0) > interval and stored.interval or 0
  now = math.ceil(now)
  for per, its_end in string.gmatch(stored.windows, "(%d+):(%d+)") do
    if its_end + 0 >= now and per + 0 > math.max(interval, displaced) then
      pers[#pers + 1], ends[#ends + 1] = per + 0, math.min(its_end, now + per)
    end
  end
  if displaced > 0 then
    -- The fourth stands for all that are shorter.
    local at = math.min(#pers + 1, 4)
    pers[at], ends[at] = pers[at] or displaced, math.max(ends[at] or 0, now + displaced)
  end
  for at = 1, #pers do
    ends[at] = string.format("%d:%d", pers[at], ends[at])
  end
  return pers[1] or interval, table.concat(ends, " ")
end
