local tells_apart = require("spec.chaos.prove").tells_apart

-- One of two units is sold.
local SALE = [[
  a 1 shelf hall 2
  audit 8 unit_fed hall 3 7 sold 1 u1
  audit 9 unit hall u1 sold
]]

describe("the checker of units and wait lists", function()
  it("objects to a unit in two live orders", function()
    local template = SALE
      .. "audit 9 unit hall u2 free\naudit 8 unit_fed hall 1 6 reserved 1 u1\naudit 8 unit_fed hall %s"
    tells_apart("units", template, "2 6 expired 1 u1", "2 6 sold 1 u1")
  end)

  it("objects to a unit that is lost, or not as the feed has it", function()
    tells_apart("units", SALE .. "%s", "audit 9 unit hall u2 free", "", "audit 9 unit hall u2 sold")
  end)

  it("objects to an order that overtakes a waiting one which fits", function()
    tells_apart("units", SALE .. "audit 9 unit hall u2 free\naudit 8 unit_fed hall 1 6 waiting %s -", "3", "2")
  end)

  it("objects to other units than the feed's, as told or as stored", function()
    for _, kind in ipairs { "unit_told", "unit_order" } do
      tells_apart("units", SALE .. "audit 9 unit hall u2 free\nb 5 " .. kind .. " hall 7 sold 1 %s", "u1", "u2")
    end
  end)
end)
