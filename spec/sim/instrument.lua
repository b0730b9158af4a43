-- For `make reach`: has each branch of the scripts in the files given write its place to Redis's log.
for _, path in ipairs(arg) do
  local lines = {}
  for line in io.lines(path) do
    local opens = line:find " then$" or line:find " do$" or line:find "^%s*else$" or line:find "function[%w_.: ]*%b()$"
    local mark = (' redis.log(redis.LOG_WARNING, "reached %s:%d");'):format(path:match "csrc/.*", #lines + 1)
    lines[#lines + 1] = opens and not line:find "^%s*%-%-" and line .. mark or line
  end
  local file = assert(io.open(path, "w"))
  file:write(table.concat(lines, "\n"), "\n")
  file:close()
end
