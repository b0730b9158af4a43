local contract = require "spec.support.lock_contract"
local in_controller = require "spec.hosts.controller"
local process = require "spec.support.process"
local servers = require "spec.hosts.servers"

describe("every kind of lock under cqueues #contract", function()
  local urls

  lazy_setup(function()
    urls = servers.start_three()
  end)
  lazy_teardown(process.stop_all)

  for _, case in ipairs(servers.contract_cases()) do
    it(case.name, function()
      local failures = {}
      in_controller(function(spawn)
        for kind, index in pairs(case.kinds) do
          spawn(function()
            local passed, err = pcall(contract.run, contract.cases(kind)[index], servers.subject(kind, urls), spawn)
            failures[#failures + 1] = not passed and kind .. " lock: " .. err or nil
          end)
        end
      end)
      assert(#failures == 0, table.concat(failures, "\n"))
    end)
  end
end)
