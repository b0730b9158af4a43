-- For `make lint`: reads the report of lua-language-server on program.lua, which must name exactly the marked lines.
local reported, number, faults = {}, 0, 0
for line in io.read("a"):gmatch("program%.lua:(%d+)") do
  reported[tonumber(line)] = true
end
for line in io.lines("spec/editor/program.lua") do
  number = number + 1
  if (reported[number] or false) ~= (line:find("%-%- wrong$") ~= nil) then
    faults = faults + 1
    print(("spec/editor/program.lua:%d is %s: %s"):format(number, reported[number] and "reported" or "passed", line))
  end
end
os.exit(faults == 0)
