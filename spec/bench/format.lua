-- Numbers and tables as the report shows them.
local format = {}

--- Three significant digits, or a whole number with its thousands marked.
function format.number(value)
  if value < 100 then
    return ("%g"):format(("%.3g"):format(value))
  end
  return (("%.0f"):format(value):reverse():gsub("%d%d%d", "%0,"):reverse():gsub("^,", ""))
end

--- A summary from stats.summarize: the median, then the range if the rounds differed.
function format.spread(summary)
  local least, greatest = format.number(summary.least), format.number(summary.greatest)
  return format.number(summary.median) .. (least == greatest and "" or (" (%s to %s)"):format(least, greatest))
end

function format.table(headings, rows)
  local lines = { "| " .. table.concat(headings, " | ") .. " |", ("|---"):rep(#headings) .. "|" }
  for _, row in ipairs(rows) do
    lines[#lines + 1] = "| " .. table.concat(row, " | ") .. " |"
  end
  return table.concat(lines, "\n")
end

return format
