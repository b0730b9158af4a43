-- Headless Chromium, driven through chromedriver's WebDriver protocol.
local cjson = require "cjson"
local http = require "socket.http"
local is_listening = require("spec.support.nginx_http").is_listening
local ltn12 = require "ltn12"
local process = require "spec.support.process"
local wait = require "spec.support.wait"

local browser = {}

local Browser = {}
Browser.__index = Browser

local function command(method, url, parameters)
  local body, response = parameters and cjson.encode(parameters), {}
  local _, status = assert(http.request {
    method = method,
    url = url,
    headers = body and { ["content-type"] = "application/json", ["content-length"] = #body },
    source = body and ltn12.source.string(body),
    sink = ltn12.sink.table(response),
  })
  assert(status == 200, table.concat(response))
  return cjson.decode(table.concat(response)).value
end

function browser.start()
  local port = process.free_port()
  local driver = process.spawn { "chromedriver", "--port=" .. port }
  wait.for_(function()
    return is_listening(port)
  end, 30, "chromedriver to listen")
  local flags = {
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe", -- the browser ends when its driver does
    "--user-data-dir=" .. process.temp_dir(),
    select(2, process.run { "id", "-u" }) == "0\n" and "--no-sandbox" or nil, -- Chromium refuses root otherwise
  }
  local url = ("http://127.0.0.1:%d/session"):format(port)
  local session =
    command("POST", url, { capabilities = { alwaysMatch = { ["goog:chromeOptions"] = { args = flags } } } })
  return setmetatable({ driver = driver, url = url .. "/" .. session.sessionId }, Browser)
end

function Browser:open(url)
  command("POST", self.url .. "/url", { url = url })
end

--- Runs the body of a JavaScript function with one argument, and returns its result.
function Browser:run(script, argument)
  return command("POST", self.url .. "/execute/sync", { script = script, args = { argument or false } })
end

function Browser:text(selector)
  return self:run("return document.querySelector(arguments[0])?.textContent ?? ''", selector)
end

function Browser:count(selector)
  return self:run("return document.querySelectorAll(arguments[0]).length", selector)
end

local function act(self, selector, action, parameters)
  local _, element = next(command("POST", self.url .. "/element", { using = "css selector", value = selector }))
  command("POST", ("%s/element/%s/%s"):format(self.url, element, action), parameters or {})
end

function Browser:click(selector)
  act(self, selector, "click")
end

--- Clicks twice with the mouse where the element is now, `pause` milliseconds apart.
function Browser:double_click(selector, pause)
  local element = command("POST", self.url .. "/element", { using = "css selector", value = selector })
  self:run("arguments[0].scrollIntoView()", element)
  local down, up = { type = "pointerDown", button = 0 }, { type = "pointerUp", button = 0 }
  local move, rest = { type = "pointerMove", origin = element, x = 0, y = 0 }, { type = "pause", duration = pause }
  local mouse = { type = "pointer", id = "mouse", actions = { move, down, up, rest, down, up } }
  command("POST", self.url .. "/actions", { actions = { mouse } })
end

function Browser:fill(selector, text)
  act(self, selector, "clear")
  act(self, selector, "value", { text = text })
end

--- Sends a command of Chromium's DevTools protocol.
function Browser:devtools(name, parameters)
  return command("POST", self.url .. "/goog/cdp/execute", { cmd = name, params = parameters or {} })
end

function Browser:stop()
  command("DELETE", self.url)
  self.driver:stop()
end

return browser
