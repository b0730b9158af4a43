local fixture = require "spec.support.fixture"
local kinds = require "spec.support.kinds"
local primitives = require "spec.support.primitives"

describe("every kind", function()
  local rig = fixture()

  it("that the module declares is in the specs' list", function()
    local listed, missing = {}, {}
    for _, kind in ipairs(kinds.all) do
      listed[kind.title], listed[kind.maker] = true, true
    end
    local declared = require("redlatch.core").kinds
    for _, name in ipairs(declared) do
      -- Those behind the adapters have no public methods, and their specs are in spec/resty.
      missing[#missing + 1] = not listed[name] and not name:find "^resty%." and name or nil
    end
    assert.is_true(#declared > 0)
    assert.same({}, missing)
  end)

  for _, primitive in ipairs(primitives.all) do
    it("answers its methods, keeps a waiter out and lets it in: " .. primitive.name, function()
      primitives.exercise(primitive, rig.server.url, "job")
    end)
  end
end)
