-- Finds what one fault makes a holder lose, under each setting at once.
--
-- A holder in another process takes locks, and goes on using them while the fault `begins`. After it has `struck`, a
-- rival takes what it can. Nobody tells the holder of a new primary unless it asks, and the rival waits for no replica:
-- that is the worst case.
local peer = require "spec.support.peer"
local process = require "spec.support.process"
local redlatch = require "redlatch"
local wait = require "spec.support.wait"

local LEASE, LONG_LEASE, WINDOW = 2, 120, 0.5

local LOSSES = { "exclusion", "writes", "tokens" }

local scene = {}

local function holder_main(place, cases)
  local cqueues, library = require "cqueues", require "redlatch"
  local holds, clients = {}, {}

  local function client_for(case)
    local options = { io_timeout = 1 }
    for _, source in ipairs { place, case.setting } do
      for name, value in pairs(source) do
        options[name] = value
      end
    end
    clients[case.column] = clients[case.column] or assert(library.new(options))
    return clients[case.column]
  end

  local function take(case, method)
    local lock = client_for(case):lock(case.name, case.options)
    holds[case.name] = lock[method](lock)
    case.token = holds[case.name] and holds[case.name]:token()
    return holds[case.name]
  end

  local function write(case)
    return holds[case.name] and holds[case.name]:call("SET", case.name .. ":written", 1) ~= nil
  end

  -- Those who wait for no replica go last, or the others' waiting would bring their writes to the replica too.
  local function together(step)
    for _, waits in ipairs { true, false } do
      local queue = cqueues.new()
      for _, case in ipairs(cases) do
        if (case.setting.replicas ~= 0) == waits then
          queue:wrap(step, case)
        end
      end
      assert(queue:loop())
    end
    _G.say(cases)
  end

  together(function(case)
    assert(take(case, "acquire"))
    assert(case.use ~= "late" or holds[case.name]:release())
  end)
  _G.hear()
  together(function(case)
    if case.use == "late" then
      local before = case.token
      case.token = take(case, "try") and case.token or before
    elseif case.use == "extended" then
      holds[case.name]:extend(case.longer)
    end
    case.written = write(case)
  end)
  for name in _G.hear do
    _G.say(holds[name] ~= nil and holds[name]:valid())
  end
  together(function(case)
    case.written_last = write(case)
  end)
end

local function cases_for(settings)
  local cases = {}
  for column, setting in ipairs(settings) do
    for token, fenced in pairs { counted = true, clock = "clock" } do
      for _, takeover in ipairs { false, WINDOW } do
        for _, use in ipairs { "renewed", "extended", "long", "late" } do
          local lease = (use == "long" or use == "late") and LONG_LEASE or LEASE
          cases[#cases + 1] = {
            name = table.concat({ "{scene}", column, token, use, takeover or "lease" }, ":"),
            column = column,
            setting = setting,
            use = use,
            longer = LONG_LEASE,
            options = { fenced = fenced, lease = lease, takeover = takeover or nil },
          }
        end
      end
    end
  end
  return cases
end

local function lock_of(rival, case)
  return rival:lock(case.name, { fenced = case.options.fenced, lease = LONG_LEASE })
end

-- The holder is asked after the rival's grant, so a yes is a real overlap. Returns the rival's holds.
local function contend(rival, holder, cases, lose)
  local holds, deadline = {}, wait.now() + 1.5 * LEASE
  repeat
    local last_round = wait.now() > deadline
    for _, case in ipairs(cases) do
      local hold = not holds[case.name] and lock_of(rival, case):try()
      if hold then
        holds[case.name] = hold
        holder:tell(case.name)
        lose(case, "exclusion", holder:hear())
      end
    end
    wait.sleep(0.05)
  until last_round
  return holds
end

--- `fault` has `place`, the holder's client options; `launch`, for its process; `begins()`; and `strikes()`, which
--- returns the server that is the primary from then on. `settings` is a list of client options. Returns a set of
--- losses for each, and the cases. A loss that only a hold with takeover had is named as such.
function scene.losses(fault, settings)
  local holder = peer.start_with(fault.launch or {}, holder_main, fault.place, cases_for(settings))
  holder:hear(60)
  fault.begins()
  holder:tell()
  local cases = holder:hear(60)
  local primary = fault.strikes()

  local losses, with_takeover = {}, {}
  for column in ipairs(settings) do
    losses[column], with_takeover[column] = {}, {}
  end
  local function lose(case, what, lost)
    local set = (case.options.takeover and with_takeover or losses)[case.column]
    set[what] = set[what] or lost or nil
  end

  for _, case in ipairs(cases) do
    lose(case, "writes", case.written and primary:call("EXISTS", case.name .. ":written") == 0)
  end
  local way = fault.place.cluster and "cluster" or "url"
  local rival =
    assert(redlatch.new { [way] = fault.place.cluster and { primary.address } or primary.url, replicas = 0 })
  local holds = contend(rival, holder, cases, lose)
  holder:tell(nil)
  cases = holder:hear(60)
  for _, case in ipairs(cases) do
    lose(case, "writes", case.written_last and holds[case.name] ~= nil)
    local lock = lock_of(rival, case)
    local hold = holds[case.name] or lock:force_release() ~= nil and assert(lock:acquire(10))
    lose(case, "tokens", hold:token() <= case.token)
  end
  rival:close()

  for column, set in ipairs(with_takeover) do
    for what in pairs(set) do
      losses[column][what] = losses[column][what] or "only with takeover"
    end
  end
  return losses, cases
end

local function documented(title)
  local manual = assert(process.read_file "docs/guarantees.md")
  local _, row_start = manual:find("\n| " .. title .. " |", 1, true)
  local cells = {}
  for cell in manual:match("[^\n]*", assert(row_start, "the manual has no such row") + 1):gmatch "([^|]+)|" do
    cells[#cells + 1] = {}
    for _, loss in ipairs(LOSSES) do
      cells[#cells][loss] = cell:lower():find(loss, 1, true) and true
    end
  end
  return cells
end

--- Runs a fault under the settings of the table in docs/guarantees.md. Returns that row's cells, what was lost in
--- their place, and the cases. The fault's `replicas` is how many there are, if not one.
function scene.row(title, fault)
  return documented(title), scene.losses(fault, { {}, { replicas = fault.replicas or 1 }, { replicas = 0 } })
end

return scene
