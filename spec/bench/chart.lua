-- The SVG chart: for each run, a panel of bars that shows its first column.
local format = require "spec.bench.format"
local stats = require "spec.bench.stats"

local MARGIN, PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, HEADER, ROW = 16, 500, 230, 200, 44, 20
local OURS, PEER, LIMIT = "#c8372d", "#4a76a8", "#b0b6bd"

local DOCUMENT = [[
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="12" fill="#1f2328">
<title>redlatch (red), its peers (blue) and the limits (grey).
Bars are medians; lines span the rounds.</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%s
</svg>
]]

local HEADING = [[
<g transform="translate(%d %d)">
<text y="12" font-size="14" font-weight="bold">%s</text><text y="30" fill="#59636e">%s</text>]]

local BAR = [[
<g transform="translate(%d %d)"><text x="-8" y="11" text-anchor="end">%s</text>
<rect width="%.1f" height="14" fill="%s"/><path d="M%.1f 7H%.1f" stroke="#1f2328"/><text x="%.1f" y="11">%s</text></g>]]

local function panel(run, x, y)
  local column, summaries, greatest = run.workload.columns[1], {}, 0
  for i, contender in ipairs(run.contenders) do
    summaries[i] = stats.summarize(run.rounds, stats.figure(column[1], contender.id))
    greatest = math.max(greatest, summaries[i].greatest)
  end
  local caption = column[2]
  local parts, scale = { HEADING:format(x, y, run.workload.title, caption) }, BAR_WIDTH / greatest
  for i, contender in ipairs(run.contenders) do
    local summary, label = summaries[i], contender.label:gsub("`", "")
    local colour = contender.ours and OURS or contender.peer and PEER or LIMIT
    local width, from, to = summary.median * scale, summary.least * scale, summary.greatest * scale
    local top, value = HEADER + (i - 1) * ROW, format.number(summary.median)
    parts[i + 1] = BAR:format(LABEL_WIDTH, top, label, width, colour, from, to, to + 6, value)
  end
  return table.concat(parts, "\n") .. "\n</g>"
end

--- A panel for each charted workload, in the shorter of two columns.
return function(runs)
  local panels, bottoms = {}, { [0] = MARGIN, MARGIN }
  for _, run in ipairs(runs) do
    if run.workload.charted then
      local side = bottoms[0] <= bottoms[1] and 0 or 1
      table.insert(panels, panel(run, MARGIN + side * PANEL_WIDTH, bottoms[side]))
      bottoms[side] = bottoms[side] + HEADER + #run.contenders * ROW + MARGIN
    end
  end
  return DOCUMENT:format(2 * (MARGIN + PANEL_WIDTH), math.max(bottoms[0], bottoms[1]), table.concat(panels, "\n"))
end
