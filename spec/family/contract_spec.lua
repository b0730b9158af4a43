local contract = require "spec.support.lock_contract"
local fixture = require "spec.family.fixture"

for _, kind in ipairs { "fair", "write" } do
  describe("a " .. kind .. " lock #contract", function()
    local rig = fixture()

    for _, case in ipairs(contract.cases(kind)) do
      it(case.name, function()
        contract.run(case, { kind = kind, clients = { rig.server.url } })
      end)
    end
  end)
end
