-- Changes the room as a whole.
local action, write_rules = ARG.action, require("kinds.rules.lib.write")
local room, refusal = require("kinds.waiting_room.lib.open")

local rules = {
  { "rule_capacity", MAYBE_ARG.capacity },
  { "rule_rate", MAYBE_ARG.rate },
  { "rule_opens", MAYBE_ARG.opens },
  { "rule_closes", MAYBE_ARG.closes },
  { "rule_stay", MAYBE_ARG.stay },
  { "rule_grace", MAYBE_ARG.grace },
  { "rule_keep", MAYBE_ARG.keep },
  { "rule_limit", MAYBE_ARG.limit },
}

local function remove_visitors()
  redis.call("UNLINK", KEY.line, KEY.due, KEY.passed, KEY.kept, KEY.inside)
end

-- The request's id has the client's random uuid in it, which no visitor sees.
local function init(now)
  local state = require("kinds.waiting_room.lib.state").first(now)
  redis.call("HSET", KEY.name, "redlatch_room", "1", "secret", redis.sha1hex(ARG.id .. now), "state", state)
  remove_visitors()
  return write_rules(rules)
end

local function configure()
  local opens, closes = tonumber(MAYBE_ARG.opens or room.opens or ""), tonumber(MAYBE_ARG.closes or room.closes or "")
  if opens and opens > 0 and closes and closes <= opens then
    return { ok = "config closes must be later than opens, and the room has the other one already: set both" }
  end
  return write_rules(rules)
end

return require("client.lib.at_most_once")(function(now)
  if not room then
    local is_free = string.find(refusal.ok or "", "^no_room")
    return is_free and (action == "init" and init(now) or action == "delete" and 0) or refusal
  elseif action == "init" then
    return 0
  elseif action == "configure" then
    return configure()
  end
  remove_visitors()
  return redis.call("DEL", KEY.name)
end, action ~= "init")
