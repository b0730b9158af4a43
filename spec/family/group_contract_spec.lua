local contract = require "spec.support.lock_contract"
local fixture = require "spec.family.fixture"

for _, group in ipairs { { "multi", 1, "one server" }, { "multi", 2, "two servers" }, { "red", 3, "three servers" } } do
  local kind, server_count = group[1], group[2]

  describe("a " .. kind .. " lock on " .. group[3] .. " #contract", function()
    local rig = fixture()

    for _, case in ipairs(contract.cases(kind)) do
      it(case.name, function()
        local urls = {}
        for i, server in ipairs(rig.servers(server_count)) do
          urls[i] = server.url
        end
        contract.run(case, { kind = kind, clients = urls })
      end)
    end
  end)
end
