-- The report of `make reach`: the methods, options, codes and branches that no seed has met.
local cjson = require "cjson"
local new_world = require "spec.sim.world"
local process = require "spec.support.process"
local seen = require("spec.sim.reach").seen
local show = require "spec.sim.show"

local FOLDERS = { "hold", "wait", "kinds" }

-- These need another topology, or TLS.
local BEYOND = { "code tls", "option tls", "option sentinel", "option cluster", "option address_map" }
local PRIVATE = { turn = true, script = true, operation = true, concurrency = true, fixed_window = true }

local function public_words()
  local words, types = {}, process.read_file "lua/redlatch/types.lua"
  new_world({}):play(function(world)
    local its_process = world:process()
    for _, name in ipairs(its_process:guest "methods") do
      words["method " .. name] = not (PRIVATE[name:match "^[^:]*"] or name:find ":_") or nil
    end
    for name, value in pairs(its_process.redlatch) do
      words["method redlatch." .. name] = type(value) == "table" or nil
    end
  end)
  for code in types:match("@alias redlatch.Code(.-)\n\n"):gmatch '"([%w_]+)"' do
    words["code " .. code] = true
  end
  -- The classes of options are those that extend another.
  for name, fields in types:gmatch "@class redlatch%.(%w+): redlatch[^\n]*(.-)\n\n" do
    for field in fields:gmatch "@field ([%w_]+)" do
      words["option " .. field] = not (name:find "^Tls" or name:find "^Sentinel") or words["option " .. field]
    end
  end
  for _, word in ipairs(BEYOND) do
    words[word] = nil
  end
  return show.sorted_keys(words)
end

local function output_of(command)
  local pipe = assert(io.popen(command))
  local output = pipe:read "a"
  assert(pipe:close())
  return output
end

local function source_at(place)
  local path, number = place:match "(.*):(%d+)"
  local lines = {}
  for line in io.lines(path) do
    lines[#lines + 1] = line:gsub(" redis%.log%(.*", "")
  end
  return lines[tonumber(number)]:match "%S.*"
end

-- Each branch as { place, reached }.
local function branches_in(root, folder)
  local branches, log = {}, {}
  local command = "cd '%s' && find .build -path '*/obj/%s/*.gcno' | sort | xargs gcov -b --json-format --stdout"
  for report in output_of(command:format(root, folder)):gmatch "[^\n]+" do
    for _, file in ipairs(cjson.decode(report).files) do
      for _, line in ipairs(file.file:find("^csrc/" .. folder .. "/.*%.c$") and file.lines or {}) do
        for _, branch in ipairs(line.branches) do
          branches[#branches + 1] = { ("%s:%d"):format(file.file, line.line_number), branch.count > 0 }
        end
      end
    end
  end
  for place in output_of(("grep -o 'csrc/.*' '%s/redis.log' | sort -u"):format(root)):gmatch "%S+" do
    log[place] = true
  end
  command = [[grep -rho 'reached csrc/[^"]*' '%s/csrc/%s' | sort -V]]
  for place in output_of(command:format(root, folder)):gmatch "csrc%S+" do
    branches[#branches + 1] = { place, log[place] or false }
  end
  return branches
end

return function(root)
  local words, missed = public_words(), {}
  for _, word in ipairs(words) do
    missed[#missed + 1] = not seen[word] and word or nil
  end
  print(("%d of %d methods, options and codes were met"):format(#words - #missed, #words))
  print(missed[1] and "  not: " .. table.concat(missed, ", ") or "")

  local report = {}
  for _, folder in ipairs(FOLDERS) do
    local branches, reached, places, ways, untaken = branches_in(root, folder), 0, {}, {}, {}
    for _, branch in ipairs(branches) do
      local place = branch[1]
      reached = reached + (branch[2] and 1 or 0)
      places[#places + 1] = not ways[place] and place or nil
      ways[place], untaken[place] = (ways[place] or 0) + 1, (untaken[place] or 0) + (branch[2] and 0 or 1)
    end
    for _, place in ipairs(places) do
      if untaken[place] > 0 then
        report[#report + 1] = ("%s: %d of %d: %s"):format(place, untaken[place], ways[place], source_at(place))
      end
    end
    print(("%d of %d branches of %s were reached"):format(reached, #branches, folder))
  end
  print("the others are in " .. process.write_file(root .. "/unreached.txt", table.concat(report, "\n") .. "\n"))
end
