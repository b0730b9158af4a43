return require("lib.block")
