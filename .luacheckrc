std = "max"
max_line_length = 120
include_files = { "lua/**/*.lua", "spec/**/*.lua", "examples/**/*.lua", "csrc/**/*.lua" }

files["lua"] = { read_globals = { "ngx" } }
files["lua/redlatch/types.lua"] = { max_line_length = false } -- an annotation cannot be wrapped
files["examples"] = { std = "max+ngx_lua" }
files["examples/testing"] = { std = "max+busted" }
files["spec"] = { std = "max+ngx_lua" }
-- The extra globals are those of a function run by spec/support/peer.lua.
files["spec/**/*_spec.lua"] = { std = "max+busted", read_globals = { "redlatch", "expect", "say", "hear" } }

-- These run inside Redis. embed.lua replaces the names in capitals, other than KEYS and ARGV.
files["csrc/*/**"] = {
  std = "lua51",
  read_globals = {
    "KEYS", "ARGV", "redis", "struct", "cmsgpack",
    "KEY", "ARG", "MAYBE_KEY", "MAYBE_ARG", "ITEM_KEY", "ITEM_ARG", "ITEMS", "COMMAND",
  },
}
