--- The command line and its help.
local exit = require("redlatch.command.exit")

local EPILOG = [[
Run `redlatch COMMAND --help` for the options of a command.

Environment:
   REDIS_URL                 The server, if there is no --url.
   REDIS_USERNAME, REDIS_PASSWORD
                             Override those of the URL. Unlike an option, they do not show in ps.
   REDIS_SENTINEL_PASSWORD   For the sentinels themselves.

Exit status:
   1    `show` or `release` found nothing, or `check` found a risk.
   64   The command line is wrong.
   69   Redis could not be reached, or gave an error.]]

local RUN_EPILOG = [[
Examples:
   redlatch run backup -- tar czf /backup/site.tgz /srv/site
   redlatch run digest --every 3600 -- ./send-digest
   redlatch run encoders --permits 3 --wait 600 -- ./encode film.mov

Everything from the command's first word on is the command's.

Signals are forwarded to the command's process group. It gets SIGTERM, then SIGKILL, if the hold is lost.

The exit status is the command's, or 128 plus the signal that ended it, or:
   64    The command line is wrong.
   69    Redis could not be reached, or gave an error.
   70    The hold was lost while the command ran.
   75    Not granted: someone else holds it, or this period has had its run.
   126   The command cannot be run.
   127   The command was not found.]]

---@class redlatch.command.Options
---@field command "list"|"show"|"release"|"check"|"run"
---@field url? string
---@field sentinel string[]
---@field master? string
---@field cacert? string
---@field cert? string
---@field key? string
---@field insecure? boolean
---@field allow_eviction? boolean
---@field replicas? string
---@field prefix string
---@field json? boolean
---@field pattern? string
---@field counts? boolean
---@field name string
---@field words string[]
---@field wait? number
---@field every? number
---@field offset? number
---@field permits? integer
---@field lease number
---@field label? string

local YEAR = 365 * 86400
local UNITS = { [""] = 1, ms = 0.001, s = 1, m = 60, h = 3600, d = 86400 }

---@param word string
---@return number?
---@return string?
local function to_seconds(word)
  local digits, unit = word:match("^([%d.]+)(%l*)$")
  local seconds = tonumber(digits or "") and UNITS[unit] and tonumber(digits) * UNITS[unit]
  if seconds then
    return seconds <= YEAR and seconds or nil, ("'%s' is more than a year"):format(word)
  end
  return word == "inf" and math.huge or nil, ("'%s' is no time: write 90, 1.5, 500ms, 5m, 2h or 1d"):format(word)
end

---@param word string
---@return number?
---@return string?
local function to_count(word)
  local count = #word <= 9 and tonumber(word:match("^0*[1-9]%d*$") or "") or nil
  return count, ("'%s' is no count: write a whole number from 1 to 999999999"):format(word)
end

---@param parser table
local function add_servers(parser)
  parser:option("--url", "A server or any node of a cluster, as redis://[user:password@]host:port/db or rediss://...")
  parser:option("--sentinel", "A sentinel to ask for the server, in place of --url."):argname("<host:port>"):count("*")
  parser:option("--master", "The name that the sentinels know the server by."):argname("<name>")
  parser:option("--cacert", "Use TLS, and trust the authorities in this file."):argname("<file>")
  parser:option("--cert", "Use TLS, with this client certificate."):argname("<file>")
  parser:option("--key", "The certificate's private key."):argname("<file>")
  parser:flag("--insecure", "Use TLS, and do not check the server's certificate.")
  parser:flag("--allow-eviction", "Take locks even on a server that may evict them.")
  parser:option("--replicas", "How many replicas must confirm, in place of those that are online."):argname("<n>")
  parser
    :option("--prefix", "What the programs put before every name.")
    :argname("<text>")
    :default("")
    :show_default(false)
  parser:flag("--json", "Print JSON.")
  parser:flag("--version", "Print the version and exit."):action(function()
    print("redlatch " .. require("redlatch")._VERSION)
    os.exit(exit.OK)
  end)
end

---@param parser table
local function add_run(parser)
  local run = parser:command("run", "Run a command, with no shell, while holding a lock.", RUN_EPILOG)
  run:usage("Usage: redlatch run <name> [--wait <s>] [--every <s>] [--permits <n>] [options] [--] <command>...")
  run:argument("name", "The lock.")
  run:argument("command", "The program and its arguments."):args("+"):target("words")
  local function time(name, description)
    return run:option(name, description):argname("<s>"):convert(to_seconds)
  end
  time("--wait", "Wait this long for it: seconds, or as in 5m, 2h or inf. Without this it asks once.")
  run:mutex(
    time("--every", "Run at most once in each period of this length, on all hosts together."),
    run:option("--permits", "Let this many copies run at once, and not one."):argname("<n>"):convert(to_count)
  )
  time("--offset", "Start the periods this long after the multiples of --every, counted from 1970 in UTC.")
  time("--lease", "How long a killed run keeps the others out."):default("30")
  run:option("--label", "What `list` and `show` say of this run. The program's name, unless given."):argname("<text>")
end

--- Puts a `--` before the command of `run`, so that its options are not taken for ours.
---@param parser table
---@param words string[]
---@return string[]
local function with_separator(parser, words)
  local is_flag = {}
  for _, option in ipairs(parser._options) do
    for _, alias in ipairs(option._aliases) do
      is_flag[alias] = option._maxargs == 0
    end
  end
  local separated, plain, done, is_value = {}, {}, false, false
  for at, word in ipairs(words) do
    done = done or word == "--"
    if is_value or word:find("^%-.") then
      is_value = not is_value and not is_flag[word] and not word:find("=", 1, true)
    elseif not done then
      plain[#plain + 1] = word
      done = plain[1] == "run" and #plain == 3
      separated[at] = done and "--" or nil
    end
    separated[#separated + 1] = word
  end
  return separated
end

---@param words string[]
---@return redlatch.command.Options
return function(words)
  local found, argparse = pcall(require, "argparse")
  if not found then
    exit.fail(exit.CANNOT_RUN, "the command needs argparse: install lua-argparse, or run `luarocks install argparse`")
  end
  local parser = argparse("redlatch", "See and free redlatch's locks, or run a command under one.", EPILOG)
  parser:command_target("command"):help_max_width(100)
  parser:usage("Usage: redlatch [--url <url>] [--json] [options] <command> ...")
  add_servers(parser)

  local list = parser:command("list", "List what is held and by whom, and the counts of other objects.")
  list:argument("pattern", "Only names that match, as in 'job:*'."):args("?")
  list:flag("--counts", "Also list every whole number. An idle semaphore or latch looks like any other.")
  parser:command("show", "Show one object, with its holders and waiters."):argument("name")
  parser:command("release", "Free a lock, whoever holds it. This does not stop its holder."):argument("name")
  parser:command("check", "Say what makes the servers unsafe or slow for locks.")
  add_run(parser)

  function parser.error(command, message)
    exit.fail(exit.USAGE, (message:gsub("\nDid you", ". Did you")), command:get_usage())
  end
  return parser:parse(with_separator(parser, words))
end
