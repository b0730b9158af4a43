-- What `enter` keeps from one call to the next, packed since each call reads and writes all of it. docs/keys.md says
-- what each number is.
local FORMAT, state = "<dddddddddddddddd", {}

-- A draw takes one of this many tickets.
state.DRAW = 2 ^ 32

function state.first(now)
  return struct.pack(FORMAT, now, 0, 0, 0, 0, 0, state.DRAW, 0, 0, 0, 0, 0, 0, 0, 0, 0)
end

function state.unpack(packed)
  -- stylua: ignore
  local at, clock, quiet_until, next_call, expires, draw, ticket, spent, admitted,
    inside, waiting, came_in, went_out, place_time, dropped, line_time = struct.unpack(FORMAT, packed)
  -- stylua: ignore
  return {
    at = at, clock = clock, quiet_until = quiet_until, next_call = next_call, expires = expires, draw = draw,
    ticket = ticket, spent = spent, admitted = admitted, inside = inside, waiting = waiting, came_in = came_in,
    went_out = went_out, place_time = place_time, dropped = dropped, line_time = line_time,
  }
end

function state.pack(s)
  -- stylua: ignore
  return struct.pack(
    FORMAT, s.at, s.clock, s.quiet_until, s.next_call, s.expires, s.draw, s.ticket, s.spent, s.admitted,
    s.inside, s.waiting, s.came_in, s.went_out, s.place_time, s.dropped, s.line_time
  )
end

return state
