-- make crowd
collectgarbage "generational"
local all_kept, text = require "spec.sim.crowd.report"(assert(tonumber(arg[1]), "VISITORS"), tonumber(arg[2]))
print(text)
os.exit(all_kept, true)
