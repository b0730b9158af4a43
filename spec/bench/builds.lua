-- What bench.mk has built: the C programs and the peers. BASELINE names another checkout to compare with.
local BUILD = assert(os.getenv "REDLATCH_BUILD", "run the benchmark through make")
local BASELINE = os.getenv "BASELINE" ~= "" and os.getenv "BASELINE" or nil

return {
  LIMITS = BUILD .. "/bench/limits",
  RELAY = BUILD .. "/bench/relay",
  JAVA_CLASSES = ("%s/bench/java:%s/bench/java/lib/*"):format(BUILD, BUILD),
  GO_CLIENT = BUILD .. "/bench/go-client",
  PYTHON = BUILD .. "/bench/python/bin/python",
  LUAJIT_ENV = { LUA_CPATH = BUILD .. "/luajit/?.so;;" },
  BASELINE = BASELINE,
  BASELINE_ENV = BASELINE and {
    LUA_PATH = ("%s/lua/?.lua;%s/lua/?/init.lua;%s"):format(BASELINE, BASELINE, os.getenv "LUA_PATH"),
    LUA_CPATH = BASELINE .. "/.build/lua5.4/?.so;;",
  },
}
