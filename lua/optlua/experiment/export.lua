-- An experiment's runs as CSV.
local convergence = require "optlua.plot.convergence"
local spelling = require "optlua.experiment.spelling"
local summary = require "optlua.experiment.summary"
local values = require "optlua.values"

local M = {}

---The fewest digits that read back as the same number.
local function spell_exactly(number)
  for digits = 15, 16 do
    if tonumber(values.spell(number, digits)) == number then
      return values.spell(number, digits)
    end
  end
  return values.spell(number, 17)
end

---A field by RFC 4180. Text that a spreadsheet would run as a formula gets a leading apostrophe.
---So does such text after a semicolon, tab or line end, where some locales start a new cell.
---@param value any
---@return string
local function field(value)
  if value == nil then
    return ""
  elseif math.type(value) then
    return math.type(value) == "float" and spell_exactly(value) or tostring(value)
  end
  local text = spelling.value(value)
  text = (text:find "^%s*[=+@-]" or text:find "^[\t\r]") and "'" .. text or text
  text = text:gsub('([;\t\r\n][ "]*)([=+@-])', "%1'%2")
  return text:find '[",;\t\r\n]' and '"' .. text:gsub('"', '""') .. '"' or text
end

---@param columns {[1]: string, [2]: fun(run: table, row: integer): any}[]
---@param runs table[]
---@param rows_of fun(run: table): integer
---@return string
local function tabulate(columns, runs, rows_of)
  local lines, fields = {}, {}
  for j, column in ipairs(columns) do
    fields[j] = field(column[1])
  end
  lines[1] = table.concat(fields, ",")
  for _, run in ipairs(runs) do
    for row = 1, rows_of(run) do
      for j, column in ipairs(columns) do
        fields[j] = field(column[2](run, row))
      end
      lines[#lines + 1] = table.concat(fields, ",")
    end
  end
  return table.concat(lines, "\n") .. "\n"
end

---Adds a column for each name. One whose heading is taken gets `prefix` before it.
local function add_columns(columns, names, prefix, read)
  for _, name in ipairs(names) do
    local heading = columns[name] and prefix .. name or name
    columns[heading] = true
    table.insert(columns, {
      heading,
      function(run, row)
        return read(run, name, row)
      end,
    })
  end
  return columns
end

---@param experiment optlua.Experiment
---@return string csv A row for each run.
function M.runs(experiment)
  local fields = { "label", "method", "seed", "status", "reason" }
  local columns, options = add_columns({}, fields, "", summary.final), {}
  add_columns(columns, { "kind" }, "", function(run)
    return run.point and run.point.kind
  end)
  add_columns(
    columns,
    { "value", "grad_norm", "iterations", "epochs", "seconds" },
    "",
    summary.final
  )
  add_columns(
    columns,
    { "value_evals", "grad_evals", "hvp_evals", "hessian_evals", "samples" },
    "",
    function(run, name)
      return run.evals and run.evals[name:match "%a+"]
    end
  )
  add_columns(columns, summary.metrics(experiment), "metric_", function(run, name)
    local column = run.history and run.history[name]
    return column and column[#column]
  end)
  for _, configuration in ipairs(experiment.configurations) do
    for name in pairs(configuration.options) do
      options[name] = name ~= "method" and name ~= "seed" and name ~= "metrics" or nil
    end
  end
  add_columns(columns, spelling.sorted_names(options), "option_", function(run, name)
    return run.options[name]
  end)
  return tabulate(
    add_columns(columns, { "message" }, "run_", summary.final),
    experiment.runs,
    function()
      return 1
    end
  )
end

---@param experiment optlua.Experiment
---@return string csv A row for each row of each run's history.
function M.histories(experiment)
  local columns = add_columns({}, { "label", "method", "seed" }, "", summary.final)
  add_columns(
    columns,
    convergence.columns(experiment.configurations),
    "metric_",
    function(run, name, row)
      return run.history[name] and run.history[name][row]
    end
  )
  return tabulate(columns, experiment.runs, function(run)
    return run.history and #run.history.iteration or 0
  end)
end

return M
