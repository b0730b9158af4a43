#!/usr/bin/env lua
---@meta _
-- That line keeps an editor from taking this file for the module of the same name.
os.exit(require("redlatch.command.main")(arg))
