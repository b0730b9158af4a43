-- The Markdown report. A run is `{ workload, contenders, rounds, scale }`.
local format = require "spec.bench.format"
local headlines = require "spec.bench.headlines"
local stats = require "spec.bench.stats"

local function judge(target, value)
  if target.at_least then
    return "at least " .. format.number(target.at_least), value >= target.at_least
  elseif target.at_most then
    return "at most " .. format.number(target.at_most), value <= target.at_most
  elseif target.above then
    return "above " .. format.number(target.above), value > target.above
  end
  return "below " .. format.number(target.below), value < target.below
end

local function targets_table(runs)
  local rows = {}
  for _, run in ipairs(runs) do
    local name = run.workload.name
    for _, target in ipairs(run.workload.targets) do
      local summary = stats.summarize(run.rounds, target[2])
      if summary and (run.scale == 1 or not run.workload.sized) then
        local goal, met = judge(target, summary.median)
        table.insert(rows, { name, target[1], goal, format.spread(summary), met and "met" or "**missed**" })
        name = ""
      end
    end
  end
  return format.table({ "Workload", "Figure", "Target", "Measured", "Result" }, rows)
end

local function cell(run, contender, column, with_spread)
  local key, id = column[1], contender.id
  local summary =
    stats.summarize(run.rounds, column.over and stats.ratio(key, id, { column.over }) or stats.figure(key, id))
  return not summary and "" or with_spread and format.spread(summary) or format.number(summary.median)
end

local function figures_table(run)
  local headings, rows = { run.workload.title }, {}
  for i, column in ipairs(run.workload.columns) do
    headings[i + 1] = column[2]
  end
  for i, contender in ipairs(run.contenders) do
    rows[i] = { contender.label }
    for j, column in ipairs(run.workload.columns) do
      rows[i][j + 1] = cell(run, contender, column, j == 1 or column.spread)
    end
  end
  return format.table(headings, rows)
end

local function find(list, field, value)
  for _, item in ipairs(list) do
    if (item.workload or item)[field] == value then
      return item
    end
  end
end

local function headlines_table(runs)
  local rows = {}
  for _, line in ipairs(headlines) do
    local text, name, key, unit, our_id, other_id = table.unpack(line)
    local run = find(runs, "name", name) or { contenders = {} }
    local ours, other = find(run.contenders, "id", our_id), find(run.contenders, "id", other_id)
    if ours then
      local compared = other and ("%s: %s"):format(cell(run, other, { key }), other.label) or ""
      table.insert(rows, { text, ("**%s** %s"):format(cell(run, ours, { key }), unit), compared })
    end
  end
  return rows[1] and format.table({ "Work", "redlatch", "For comparison" }, rows)
end

local function baseline_table(runs)
  local rows = {}
  for _, run in ipairs(runs) do
    for _, twin in ipairs(run.contenders) do
      local ours, ratios = twin.twin_of and find(run.contenders, "id", twin.twin_of), {}
      for _, column in ipairs(ours and run.workload.columns or {}) do
        local ratio = not column.over and cell(run, ours, { column[1], over = twin.id }) or ""
        ratios[#ratios + 1] = ratio ~= "" and ("%s: %s"):format(column[2], ratio) or nil
      end
      rows[#rows + 1] = ours and { run.workload.name, ours.label, table.concat(ratios, "; ") } or nil
    end
  end
  return rows[1] and format.table({ "Workload", "Contender", "This build over the baseline" }, rows)
end

--- `environment` is a list of `{ what, value }`, and `chart` is the address of the chart. The targets are for whoever
--- works on the library, so the manual's page is made without them.
return function(runs, environment, chart, with_targets)
  local blocks, heading = { headlines_table(runs) }, nil
  local function add(title, body)
    blocks[#blocks + 1] = body and (title == heading and body or ("## %s\n\n%s"):format(title, body)) or nil
    heading = title
  end

  table.insert(blocks, ("![Bars for the main tables below](%s)"):format(chart))
  for _, run in ipairs(runs) do
    add(run.workload.heading, figures_table(run))
  end
  local versions = {}
  for i, row in ipairs(environment) do
    versions[i] = ("%s: %s."):format(row[1], row[2])
  end
  add("Machine and versions", table.concat(versions, " "))
  add("Baseline", baseline_table(runs))
  add("Targets", with_targets and targets_table(runs))
  return table.concat(blocks, "\n\n") .. "\n"
end
