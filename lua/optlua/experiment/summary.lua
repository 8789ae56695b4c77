-- An experiment as a table with a row for each configuration.
local convergence = require "optlua.plot.convergence"
local spelling = require "optlua.experiment.spelling"
local values = require "optlua.values"

local M = {}

---@param run table
---@param name string A field of the result, or a metric.
---@return any
function M.final(run, name)
  local column = run[name] == nil and run.history and run.history[name]
  return column and column[#column] or run[name]
end

---@param runs table[]
---@param measure fun(run: table): number
---@param forgiving? boolean Whether a diverged run counts with what it has, and a failed one not at all.
---@return number[] sorted Otherwise these count as infinite, as NaN does.
function M.measured(runs, measure, forgiving)
  local sorted = {}
  for _, run in ipairs(runs) do
    if not (forgiving and run.status == "failed") then
      local value = (forgiving or not convergence.diverged(run)) and measure(run) or math.huge
      sorted[#sorted + 1] = value == value and value or math.huge
    end
  end
  table.sort(sorted)
  return sorted
end

---@param run table
---@return string word The kind of point that it converged to, or else its status.
function M.ending(run)
  return run.converged and run.point and run.point.kind or run.status
end

local function endings(runs)
  local counts, parts = {}, {}
  for _, run in ipairs(runs) do
    counts[M.ending(run)] = (counts[M.ending(run)] or 0) + 1
  end
  for i, word in ipairs(spelling.sorted_names(counts)) do
    parts[i] = #runs > 1 and ("%d %s"):format(counts[word], word) or word
  end
  return table.concat(parts, ", ")
end

local function column(heading, name, digits, forgiving, statistic)
  return {
    heading = heading,
    cell = function(runs)
      local sorted = M.measured(runs, function(run)
        return M.final(run, name)
      end, forgiving)
      local value = sorted[1] and (statistic or values.quantile)(sorted, 0.5)
      return value
          and values.spell(
            value,
            math.max(digits, value < 1e9 and #("%.0f"):format(math.max(value, 0)) or 0)
          )
        or "-"
    end,
  }
end

local function spread(sorted)
  local high = values.quantile(sorted, 0.75)
  return high == math.huge and high or high - values.quantile(sorted, 0.25)
end

---@param experiment optlua.Experiment
---@return string[] names Of the metrics that any configuration has.
function M.metrics(experiment)
  local named = {}
  for _, configuration in ipairs(experiment.configurations) do
    for name in pairs(configuration.options.metrics or {}) do
      named[name] = true
    end
  end
  return spelling.sorted_names(named)
end

---@param experiment optlua.Experiment
---@return string[][] rows The headings come first. All columns but the first and the last are numbers.
---@return string caption
function M.rows(experiment)
  local seeds = #experiment.configurations[1].runs
  local columns = { column(seeds > 1 and "median value" or "value", "value", 10) }
  columns[#columns + 1] = seeds > 1 and column("spread", "value", 2, false, spread) or nil
  columns[#columns + 1] = column("gradient", "grad_norm", 2)
  for _, name in ipairs(M.metrics(experiment)) do
    columns[#columns + 1] = column(values.printable(name), name, 4)
  end
  for _, name in ipairs { "iterations", "epochs", "seconds" } do
    columns[#columns + 1] = column(name, name, name == "seconds" and 2 or 3, true)
  end
  local rows = { { "configuration" } }
  for i, configuration in ipairs(experiment.configurations) do
    rows[i + 1] = { values.printable(configuration.label) }
    for j, each in ipairs(columns) do
      rows[1][j + 1], rows[i + 1][j + 1] = each.heading, each.cell(configuration.runs)
    end
    rows[1][#columns + 2], rows[i + 1][#columns + 2] = "ended", endings(configuration.runs)
  end
  local caption = "Medians over %d seeds; the spread is the distance between the value's quartiles."
  return rows, seeds > 1 and caption:format(seeds) or ""
end

---@param experiment optlua.Experiment
---@return string[] notes Winners at a grid's edge, and each configuration's first failure.
function M.notes(experiment)
  local notes = {}
  for _, configuration in ipairs(experiment.configurations) do
    notes[#notes + 1] = configuration.edge and configuration.family .. ": " .. configuration.edge
    for _, run in ipairs(configuration.runs) do
      if run.status == "failed" then
        notes[#notes + 1] = ("%s, seed %d failed: %s"):format(run.label, run.seed, run.message)
        break
      end
    end
  end
  return notes
end

---@param experiment optlua.Experiment
---@return string
function M.text(experiment)
  local rows, caption = M.rows(experiment)
  local widths, lines = {}, {}
  for _, row in ipairs(rows) do
    for j, cell in ipairs(row) do
      widths[j] = math.max(widths[j] or 0, utf8.len(cell) or 0)
    end
  end
  for i, row in ipairs(rows) do
    for j = 1, #row - 1 do
      local padding = (" "):rep(widths[j] - utf8.len(row[j]))
      row[j] = j == 1 and row[j] .. padding or padding .. row[j]
    end
    lines[i] = table.concat(row, "  ")
  end
  lines[#lines + 1] = caption ~= "" and caption or nil
  for _, note in ipairs(M.notes(experiment)) do
    lines[#lines + 1] = values.printable(note)
  end
  return table.concat(lines, "\n")
end

return M
