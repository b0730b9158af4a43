-- The suite's verdict is only as good as the runner's.
local process = require "spec.support.process"

describe("the spec runner", function()
  local function verdict(source, env)
    local dir = process.temp_dir()
    local file = process.write_file(dir .. "/one_spec.lua", 'it("passes", function() end) ' .. source)
    local argv = { "lua5.4", "spec/support/runner.lua", "run", dir .. "/tally", 1, arg[0], file }
    local status, output = process.run(argv, { env = env })
    return { status, output:match "([^\n]*)\n$" }
  end

  it("succeeds when every spec passes", function()
    assert.same({ 0, "1 passed, 0 failed" }, verdict "")
  end)

  it("counts a failed spec and a failed set-up", function()
    assert.same({ 1, "1 passed, 1 failed" }, verdict 'it("fails", function() assert.is_true(false) end)')
    assert.same(
      { 1, "1 passed, 1 failed" },
      verdict 'describe("block", function() setup(function() error "x" end) end)'
    )
  end)

  it("counts a crash", function()
    assert.equal(1, verdict('it("dies", function() os.execute "kill -KILL $PPID" end)')[1])
  end)

  it("counts a sanitizer's report from any process", function()
    local source = 'io.open(os.getenv("ASAN_OPTIONS"):match "log_path=(.*)" .. ".1", "w"):close()'
    assert.same({ 1, "1 passed, 1 failed" }, verdict(source))
  end)

  it("counts a pending spec only in CI", function()
    assert.same({ 0, "1 passed, 0 failed" }, verdict('pending "later"', { CI = "" }))
    assert.same({ 1, "1 passed, 1 failed" }, verdict('pending "later"', { CI = "true" }))
  end)
end)
