-- Renders client:stats() in Prometheus's text format. Works in any host.
local prometheus = {}

local FAMILIES = {
  { "pending", "pending", "gauge", "Operations and waits in flight." },
  { "holds", "holds", "gauge", "Holds that have not been released." },
  { "grants", "grants_total", "counter", "Requests that were granted." },
  { "refusals", "refusals_total", "counter", "Requests that were refused." },
  { "losses", "losses_total", "counter", "Holds that ended before their release." },
  { "renewals", "renewals_total", "counter", "Leases renewed." },
  { "reconnects", "reconnects_total", "counter", "Connections to Redis that were replaced." },
  { "errors", "errors_total", "counter", "Failed calls, by error code." },
  { "wait_time", "wait_seconds", "histogram", "Time spent waiting for a grant." },
  { "hold_time", "hold_seconds", "histogram", "Time from grant to release." },
}

local ESCAPES = { ["\\"] = "\\\\", ['"'] = '\\"', ["\n"] = "\\n" }

local function label(name, value)
  return name .. '="' .. tostring(value):gsub('[\\"\n]', ESCAPES) .. '"'
end

local function number(value)
  return value == math.huge and "+Inf" or ("%.14g"):format(value)
end

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

--- Takes { [worker] = client:stats(), ... }, since the figures belong to one process each.
function prometheus.render(stats_by_worker)
  local lines = {}
  local function sample(name, value, ...)
    lines[#lines + 1] = ("%s{%s} %s"):format(name, table.concat({ ... }, ","), number(value))
  end

  for _, family in ipairs(FAMILIES) do
    local field, name, kind, help = family[1], "redlatch_" .. family[2], family[3], family[4]
    lines[#lines + 1] = ("# HELP %s %s\n# TYPE %s %s"):format(name, help, name, kind)
    for _, worker in ipairs(sorted_keys(stats_by_worker)) do
      local value, source = stats_by_worker[worker][field], label("worker", worker)
      if kind == "histogram" then
        for _, bucket in ipairs(value.buckets) do
          sample(name .. "_bucket", bucket.count, source, label("le", number(bucket.le)))
        end
        sample(name .. "_sum", value.sum, source)
        sample(name .. "_count", value.count, source)
      elseif field == "errors" then
        for _, code in ipairs(sorted_keys(value)) do
          sample(name, value[code], source, label("code", code))
        end
      else
        sample(name, value, source)
      end
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

return prometheus
