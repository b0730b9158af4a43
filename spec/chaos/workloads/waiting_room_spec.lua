local tells_apart = require("spec.chaos.prove").tells_apart

describe("the checker of waiting rooms", function()
  it("objects to more inside than the capacity", function()
    local template = [[
      a 2 visit room 1 %s 1
      b 3 visit room %s 9 1]]
    tells_apart("room", template:format(9, "%s"), "2.1", "1.9")
    tells_apart("room", template:format("%s", 1.5), "1.4", "1.6")
  end)
end)
