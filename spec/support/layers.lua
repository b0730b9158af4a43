-- For `make lint`: each folder of csrc uses only those before it here, by #include or by a script's require. No folders
-- of primitives use each other in a circle, and circles of modules and folders stay small.
local LAYERS = { "base", "net", "protocol", "redis", "client", "hold", "wait", "kinds", "life", "binding", "command" }
local LARGEST_CIRCLE, LARGEST_FOLDER = 8, 18

local root, rank, failed = arg[1] or "csrc", {}, false
for position, layer in ipairs(LAYERS) do
  rank[layer] = position
end

local function complain(...)
  io.stderr:write(string.format(...), "\n")
  failed = true
end

local function connect(graph, from, to)
  graph[from] = graph[from] or {}
  graph[from][to] = from ~= to or nil
end

local function reach(graph, from, seen)
  for to in pairs(graph[from] or {}) do
    if not seen[to] then
      seen[to] = true
      reach(graph, to, seen)
    end
  end
  return seen
end

local function check_circles(graph, what, largest)
  local reported = {}
  for node in pairs(graph) do
    local circle = {}
    for other in pairs(reach(graph, node, {})) do
      circle[#circle + 1] = reach(graph, other, {})[node] and other or nil
    end
    table.sort(circle)
    if #circle > largest and not reported[circle[1]] then
      reported[circle[1]] = true
      complain("%d %s use each other in a circle: %s", #circle, what, table.concat(circle, ", "))
    end
  end
end

local function folder_of(path)
  return path:match("^kinds/[^/]+/") or path:match("^[^/]+/")
end

local modules, folders, sizes = {}, {}, {}
local listing = assert(io.popen("cd '" .. root .. "' && find . -mindepth 2 -type f"))
for line in listing:lines() do
  local path = line:sub(3)
  local layer, module = path:match("^[^/]+"), path:match("^(.*)%.[ch]$")
  local file = assert(io.open(root .. "/" .. path))
  local text = file:read("a")
  file:close()
  if module and not modules[module] then
    modules[module] = {}
    sizes[folder_of(path)] = (sizes[folder_of(path)] or 0) + 1
  end
  for used in text:gmatch(module and '#include "([^"]+)"' or 'require%("([^"]+)"%)') do
    used = module and used or used:gsub("%.", "/")
    if (rank[used:match("^[^/]+")] or math.huge) > (rank[layer] or 0) then
      complain("%s/%s uses %s, which is not in a layer before it", root, path, used)
    else
      connect(folders, folder_of(path), folder_of(used))
      connect(modules, module or path, (used:gsub("%.h$", "")))
    end
  end
  if (rank[layer] or 0) < rank.binding and text:find("#include <l[a-z]*[ab]%.h>") and text:find("lua_State") then
    complain("%s/%s uses Lua, which only the binding and the command may", root, path)
  end
end
listing:close()

check_circles(folders, "folders", 1)
check_circles(modules, "modules", LARGEST_CIRCLE)
for folder, size in pairs(sizes) do
  if size > LARGEST_FOLDER then
    complain("%s/%s has %d modules, and the most is %d", root, folder, size, LARGEST_FOLDER)
  end
end
os.exit(not failed)
