rockspec_format = "3.0"
package = "redlatch"
version = "2.0.0-1"

-- `luarocks make` builds the checkout. `make rock` writes a copy of this file with the URL of a repository.
source = { url = "git+file://." }

description = {
  summary = "Redisson's distributed locks and synchronizers for Lua and OpenResty",
  detailed = "Locks, semaphores, rate limiters, flash-sale stock and a waiting room on Redis. Java can share the locks.",
  license = "MIT",
}

supported_platforms = { "linux", "macosx", "bsd" }
-- Only the command needs argparse, and it says so, so the library installs without it.
dependencies = { "lua >= 5.1, < 5.6" }
-- OpenSSL is optional. It is listed so that LuaRocks takes OPENSSL_DIR.
external_dependencies = { HIREDIS = { header = "hiredis/hiredis.h" }, OPENSSL = {} }

build = {
  type = "make",
  build_target = "build",
  install = { bin = { redlatch = "lua/bin/redlatch.lua" } },
  variables = {
    LUA = "rock",
    RUN_LUA = "$(LUA)",
    CHECKED = "no",
    CI = "", -- a new compiler's warning must not fail an install
    CFLAGS = "$(CFLAGS)",
    LUA_INCDIR = "$(LUA_INCDIR)",
    ROCK_HIREDIS_DIR = "$(HIREDIS_DIR)",
    ROCK_HIREDIS_INCDIR = "$(HIREDIS_INCDIR)",
    ROCK_HIREDIS_LIBDIR = "$(HIREDIS_LIBDIR)",
    ROCK_OPENSSL_DIR = "$(OPENSSL_DIR)",
    ROCK_OPENSSL_INCDIR = "$(OPENSSL_INCDIR)",
    ROCK_OPENSSL_LIBDIR = "$(OPENSSL_LIBDIR)",
    DOCDIR = "$(PREFIX)/doc",
    LUADIR = "$(LUADIR)",
    LIBDIR = "$(LIBDIR)",
  },
}
