--- Renders client:stats() in Prometheus's text format. docs/metrics.md is the reference.
local prometheus = {}

local FAMILIES = {
  { "pending", "pending", "gauge", "Operations and waits in flight." },
  { "holds", "holds", "gauge", "Holds that have not been released." },
  { "grants", "grants_total", "counter", "Requests that were granted." },
  { "refusals", "refusals_total", "counter", "Requests that were refused." },
  { "losses", "losses_total", "counter", "Holds that ended before their release." },
  { "renewals", "renewals_total", "counter", "Leases renewed." },
  { "reconnects", "reconnects_total", "counter", "Connections to Redis that were replaced." },
  { "missing_replicas", "missing_replicas", "gauge", "Replicas that the latest confirmations went without." },
  { "degraded", "degraded_total", "counter", "Requests that counted though a replica had not confirmed them." },
  { "errors", "errors_total", "counter", "Failed calls, by error code." },
  { "wait_time", "wait_seconds", "histogram", "Time spent waiting for a grant." },
  { "hold_time", "hold_seconds", "histogram", "Time from grant to release." },
}

local ESCAPES = { ["\\"] = "\\\\", ['"'] = '\\"', ["\n"] = "\\n" }

---@param name string
---@param value any
---@return string
local function label(name, value)
  return name .. '="' .. tostring(value):gsub('[\\"\n]', ESCAPES) .. '"'
end

---@param value number
---@return string
local function number(value)
  return value == math.huge and "+Inf" or ("%.14g"):format(value)
end

---@param map table
---@return any[]
local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys, function(a, b)
    return tostring(a) < tostring(b)
  end)
  return keys
end

--- The figures belong to one process each, so those of several are told apart by the label `worker`.
---@param stats redlatch.Stats|table<string|integer, redlatch.Stats> one client's, or a table of them by worker
---@return string
function prometheus.render(stats)
  local alone = type(stats) == "table" and type(stats.grants) == "number"
  local lines = {}
  local stats_by_worker = alone and { stats } or stats ---@type table
  for _, one in pairs(type(stats) == "table" and stats_by_worker or { false }) do
    if type(one) ~= "table" or type(one.grants) ~= "number" then
      error("prometheus.render: stats must be the result of client:stats(), or a table of those by worker", 2)
    end
  end
  local function sample(name, value, ...)
    local labels = table.concat({ ... }, ",", alone and 2 or 1)
    lines[#lines + 1] = name .. (labels == "" and "" or "{" .. labels .. "}") .. " " .. number(value)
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
