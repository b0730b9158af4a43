-- Reads the room's hash, which docs/keys.md describes. Returns its rules, its packed state and the secret of its draw,
-- or else nil and the reply that says why not: a status if the name is free, and an error if it is taken.
-- stylua: ignore
local field = redis.pcall(
  "HMGET", KEY.name, "redlatch_room", "state", "secret",
  "rule_capacity", "rule_rate", "rule_opens", "rule_closes", "rule_stay", "rule_grace", "rule_keep", "rule_limit"
)
if field.err and not string.find(field.err, "WRONGTYPE", 1, true) then
  return nil, field
elseif not field[1] and redis.call("EXISTS", KEY.name) == 1 then
  return nil, { err = "WRONGTYPE the key is no waiting room, and holds other data: " .. KEY.name }
elseif not field[1] then
  return nil, { ok = "no_room the waiting room was never set up, or has been deleted: call init first" }
elseif field[1] ~= "1" then
  return nil, { ok = "config the waiting room is in a newer format: upgrade redlatch" }
end
return {
  state = field[2],
  secret = field[3],
  capacity = tonumber(field[4]),
  rate = tonumber(field[5]),
  opens = tonumber(field[6]),
  closes = tonumber(field[7]),
  stay = tonumber(field[8]) or 300000,
  grace = tonumber(field[9]) or 10000,
  keep = tonumber(field[10]) or 600000,
  limit = tonumber(field[11]) or 1000000,
}
