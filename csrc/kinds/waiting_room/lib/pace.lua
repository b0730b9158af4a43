-- How fast the line moves. Its sums fade, so that they tell of the last few roomfuls. Times are milliseconds.
local pace = {}

-- How many get in while one visit lasts. With only a rate to go by, a visit is taken to last 40 s.
function pace.roomful(room)
  return room.rate and math.min(room.capacity, 40 * room.rate) or room.capacity
end

-- Takes in what has happened since the last call, which was `gap` ago, or `step` by the room's clock. The counts are
-- those before this call's visitors.
function pace.observe(room, state, gap, step, inside, waiting, is_open)
  local went_out = math.max(state.inside - inside, 0)
  local places = is_open and state.waiting > 0 and math.max(room.capacity, state.inside) or state.inside
  local fade = math.exp(-went_out / (3 * math.max(pace.roomful(room), 10)))
  state.came_in, state.went_out = state.came_in * fade, state.went_out * fade + went_out
  state.place_time = (state.place_time + places * math.min(gap, room.stay)) * fade

  fade = math.exp(-step / 30000)
  state.dropped = state.dropped * fade + state.waiting - waiting
  state.line_time = state.line_time * fade + state.waiting * step
end

-- Returns admissions in a millisecond, the share of the line that drops out in one, and the last place that these say
-- anything about. While a room fills, more come in than it can keep up, so coming and going count half each.
function pace.estimate(room, state, inside)
  local free, most = room.capacity - inside, room.rate and room.rate / 1000 or math.huge
  local by_rate = room.rate and free > room.rate
  local dropping = math.max(state.dropped, 0) / math.max(state.line_time, 1)
  if room.capacity > 0 and state.went_out >= pace.roomful(room) / 2 then
    local moved = by_rate and state.came_in or (state.came_in + state.went_out) / 2
    return math.min(math.max(moved, 0.5) * room.capacity / math.max(state.place_time, 1), most), dropping, math.huge
  end
  return most, dropping, by_rate and free or 0
end

return pace
