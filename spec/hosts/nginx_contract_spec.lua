-- luacheck: read globals ngx client REDIS_URL, globals notes
local servers = require "spec.hosts.servers"
local site = require "spec.hosts.site"

local function run_case(subject, index)
  local contract = require "spec.support.lock_contract"
  contract.run(contract.cases(subject.kind)[index], subject, ngx.thread.spawn)
end

describe("every kind of lock in nginx, with either kind of wake-up #nginx #contract", function()
  local urls, sites = nil, {}

  lazy_setup(function()
    urls = servers.start_three()
    for _, wakeups in ipairs(site.WAKEUPS) do
      sites[wakeups] = site.start(wakeups, { redis_url = urls[1] })
    end
  end)
  lazy_teardown(site.stop)

  for _, case in ipairs(servers.contract_cases()) do
    it(case.name, function()
      local runs, failures = {}, {}
      for wakeups, web in pairs(sites) do
        for kind, index in pairs(case.kinds) do
          runs[kind .. " lock, " .. wakeups] = web:begin(run_case, servers.subject(kind, urls), index)
        end
      end
      for label, finish in pairs(runs) do
        local passed, err = pcall(finish, 60)
        failures[#failures + 1] = not passed and label .. ": " .. err or nil
      end
      assert(#failures == 0, table.concat(failures, "\n"))
    end)
  end
end)
