-- A take as a member of Redisson's sorted set: its id, after a length byte, then its permits.
local take = {}

function take.spell(id, permits)
  return struct.pack("<Bc0I4", #id, id, permits)
end

function take.is_one(member)
  return #member == (string.byte(member) or 0) + 5
end

function take.permits(member)
  return (struct.unpack("<I4", member, #member - 3))
end

function take.sum(members)
  local sum = 0
  for at = 1, #members do
    sum = sum + take.permits(members[at])
  end
  return sum
end

return take
