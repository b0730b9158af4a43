local check = require "spec.chaos.checker"
local history = require "spec.chaos.history"

-- The names of the checks that object to a history, given as lines that start with the actor.
local function objections(text)
  local events, names = {}, {}
  for actor, line in text:gmatch "(%S+) ([^\n]+)" do
    events[#events + 1] = history.parse(actor, line)
  end
  for i, violation in ipairs(check(events)) do
    names[i] = violation.check
  end
  return table.concat(names, " ")
end

-- Checks that `name` accepts the history with its gap filled by `good`, and objects to each of the others.
local function tells_apart(name, template, good, ...)
  assert.equal("", objections(template:format(good)))
  for _, bad in ipairs { ... } do
    assert.equal(name, objections(template:format(bad)), bad)
  end
end

describe("the chaos checker", function()
  it("objects to a grant before the last holder's release", function()
    local template = [[
      a 1 hold a1 job 1 1
      a 1 valid a1 9
      a 3 yield a1
      b 2 hold b1 job 1 1
      b %s valid b1 9]]
    tells_apart("exclusion", template, "3.1", "2.9")
  end)

  it("holds a holder that never released to its last promise", function()
    local template = [[
      a 1 hold a1 job 1 1
      a 1 valid a1 2
      a 1.5 valid a1 4
      b 2 hold b1 job 1 1
      b %s valid b1 9]]
    tells_apart("exclusion", template, "4.1", "3.9")
  end)

  it("admits holders up to the capacity, by weight", function()
    local template = [[
      a 1 hold a1 permits 2 3
      a 1 valid a1 9
      b 2 hold b1 permits %s 3
      b 2 valid b1 9]]
    tells_apart("exclusion", template, "1", "2")
  end)

  it("objects to a lost hold that becomes valid again", function()
    tells_apart("exclusion", "a 1 hold a1 job 1 1\na 2 invalid a1\na 3 %s", "invalid a1", "valid a1 9")
  end)

  it("objects to a token that does not rise", function()
    tells_apart("tokens", "a 1 token job 5\nb 2 token job %s", "7", "5", "4")
  end)

  it("objects to an increment that was overwritten", function()
    tells_apart("writes", "a 1 write job 5\nb 2 write job %s\naudit 9 final job 7", "6", "5", "8")
  end)

  it("lets a change in doubt count once or not at all", function()
    local template = [[
      a 1 open permits 10
      a 2 change permits -1 ok
      a 3 change permits 3 unknown
      a 4 change permits 9 unavailable
      a 5 balance permits %s]]
    tells_apart("counts", template, "9", "8", "15")
    tells_apart("counts", template, "12", "18")
  end)

  it("objects to stock that is not conserved", function()
    local template = [[
      a 1 stock sku 10 2
      audit 8 stored sku 1 first 2 sold
      audit 9 counts sku %s]]
    tells_apart("stock", template, "8 0 2", "9 0 2", "7 0 3")
  end)

  it("objects to a buyer over the limit", function()
    local template = [[
      a 1 stock sku 10 2
      audit 8 stored sku 1 first 2 sold
      audit 8 stored sku 2 %s 1 sold
      audit 9 counts sku 7 0 3]]
    tells_apart("stock", template, "second", "first")
  end)

  it("objects to a sold order that vanished, or that nobody asked to cancel", function()
    local template = [[
      a 1 stock sku 10 2
      a 2 order sku 1 sold
      audit 9 counts sku 10 0 0
      %s]]
    local cancelled = "audit 8 stored sku 1 first 1 cancelled"
    tells_apart("stock", template, "b 3 cancelling sku 1\n" .. cancelled, cancelled, "")
  end)

  it("objects to an error that no fault explains", function()
    tells_apart("errors", "a 1 op release %s", "redis LOADING the dataset", "not_owner", "redis ERR in a script")
  end)

  it("objects to an actor that fails or never finishes", function()
    tells_apart("progress", "driver 1 healed 2\na 2 finished\n%s", "b 3 finished", "", "b 3 failure x\nb 4 finished")
  end)
end)
