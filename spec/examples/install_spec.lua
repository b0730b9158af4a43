local expect = require "spec.support.expect"
local fixture = require "spec.support.fixture"
local process = require "spec.support.process"
local sale = require "spec.support.sale"

local ROCKSPEC = select(2, process.run { "sh", "-c", "ls redlatch-*.rockspec" }):match "%S+"
-- One build has LuaRocks's own flags. The others check paths and headers, and need not be optimized.
local QUICKLY = "CFLAGS=-O0"

local function run(argv, cwd)
  local status, output = process.run(argv, { cwd = cwd, timeout = 240 })
  assert(status == 0, output)
end

-- luarocks builds in place, so each spec gives it a copy of the sources.
local function copy_sources()
  local copy = process.temp_dir() .. "/Side Projects"
  run { "mkdir", copy }
  run {
    "cp",
    "-R",
    ROCKSPEC,
    "Makefile",
    ".ci",
    "README.md",
    "CHANGELOG.md",
    "LICENSE",
    "csrc",
    "lua",
    "docs",
    "examples",
    "spec",
    copy,
  }
  return copy
end

local function luarocks(version, tree, ...)
  return { "luarocks", "--lua-version=" .. version, "--tree=" .. tree, ... }
end

-- A folder laid out like a library's own installation, from the system's copy.
local function prefix_with(headers, library)
  local prefix = process.temp_dir()
  run({ "mkdir", "include", "lib" }, prefix)
  run({ "ln", "-s", "/usr/include/" .. headers, "include" }, prefix)
  run({ "ln", "-s", select(2, process.run { "cc", "-print-file-name=" .. library }):match "%S+", "lib" }, prefix)
  return prefix
end

describe("the rock #heavy", function()
  local rig = fixture()

  -- The sellers find spec/support in the checkout, and redlatch only in the tree.
  local function sell_from(tree, version, interpreter)
    local share = tree .. "/share/lua/" .. version
    local env = {
      LUA_PATH = ("%s/?.lua;%s/?/init.lua;;"):format(share, share),
      LUA_CPATH = ("%s/lib/lua/%s/?.so;;"):format(tree, version),
    }
    for _, guard in ipairs { "lock", "semaphore" } do
      assert.equal(300, sale.run(rig.server, guard, { env = env, interpreter = interpreter }))
    end
    local command = { tree .. "/bin/redlatch", "--url", rig.server.url, "run", "job", "--", "echo", "ran" }
    assert.same({ 0, "ran\n" }, { process.run(command, { cwd = tree, env = { LUA_PATH = ";;", LUA_CPATH = ";;" } }) })
  end

  it("installs for 5.4 and 5.1 from one folder, then from packed rocks, and runs the sale", function()
    local sources, built, tree = copy_sources(), process.temp_dir(), process.temp_dir()
    for _, version in ipairs { "5.4", "5.1" } do
      local rocks = process.temp_dir()
      run(luarocks(version, built, "make", ROCKSPEC, version == "5.1" and QUICKLY or nil), sources)
      run(luarocks(version, built, "pack", "redlatch"), rocks)
      local _, rock = process.run { "ls", rocks }
      run(luarocks(version, tree, "install", rock:match "%S+"), rocks)
    end
    run { "rm", "-rf", sources, built }
    local shipped = ("%s/lib/luarocks/rocks-5.4/redlatch/%s/doc/"):format(tree, ROCKSPEC:match "%-(.*)%.rockspec")
    for target in process.read_file(shipped .. "README.md"):gmatch "%]%(([^#):]+)[#)]" do
      assert(require("lfs").attributes(shipped .. target), "the rock lacks " .. target)
    end
    sell_from(tree, "5.4", "lua5.4")
    sell_from(tree, "5.1", "lua5.1")
    sell_from(tree, "5.1", "luajit")
  end)

  it("builds from the source rock's rockspec, here for 5.3 and with libraries of its own, and runs the sale", function()
    local repository, tree = copy_sources(), process.temp_dir()
    run({ "git", "init", "--quiet" }, repository)
    run({ "git", "add", "." }, repository)
    run({ "git", "-c", "user.name=spec", "-c", "user.email=spec@localhost", "commit", "-qm", "Sources" }, repository)
    run({ "env", "MAKEFLAGS=", "CHECKED=no", "make", "source-rock" }, repository)
    local rocks = repository .. "/.build/rock"
    local _, listing = process.run { "unzip", "-l", rocks .. "/" .. ROCKSPEC:gsub("rockspec$", "src.rock") }
    expect.contains("lua/redlatch/init.lua", listing)

    local hiredis, openssl = prefix_with("hiredis", "libhiredis.so"), prefix_with("openssl", "libssl.so")
    run(luarocks("5.3", tree, "build", ROCKSPEC, QUICKLY, "HIREDIS_DIR=" .. hiredis, "OPENSSL_DIR=" .. openssl), rocks)
    local _, dynamic = process.run { "readelf", "-d", tree .. "/lib/lua/5.3/redlatch/core.so" }
    expect.contains(hiredis .. "/lib:" .. openssl .. "/lib", dynamic)
    sell_from(tree, "5.3", "lua5.3")
  end)

  it("names hiredis when that is missing", function()
    local argv = luarocks("5.4", process.temp_dir(), "make", ROCKSPEC, "HIREDIS_DIR=" .. process.temp_dir())
    local status, output = process.run(argv, { cwd = copy_sources() })
    assert.not_equal(0, status)
    expect.contains("hiredis", output)
  end)
end)
