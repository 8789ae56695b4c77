-- What ol.compare returns.
local configurations = require "optlua.experiment.configurations"
local convergence = require "optlua.plot.convergence"
local figures = require "optlua.plot.figure"
local gnuplot = require "optlua.plot.gnuplot"
local internal = require("optlua.core").internal
local optimum = require "optlua.experiment.optimum"
local parallel = require "optlua.parallel"
local read_options = require "optlua.options"
local summary = require "optlua.experiment.summary"
local values = require "optlua.values"

local M = {}

---What an experiment shares with those that `best` makes of it.
---@class optlua.experiment.Setting
---@field problem any
---@field options table
---@field all optlua.Configuration[]
---@field optima table<string, table> Those that were solved for.

---The runs of `ol.compare`. It prints as a table with a row for each configuration.
---@class optlua.Experiment
---@field runs optlua.Run[] In the order of the entries, then of their grids' values, then of the seeds.
---@field configurations optlua.Configuration[]
---@field problem any
---@field package _setting optlua.experiment.Setting
local Experiment = {}

local metatable = { __name = "experiment", __index = Experiment, __tostring = summary.text }

---@param list optlua.Configuration[]
---@param setting optlua.experiment.Setting
---@return optlua.Experiment
function M.new(list, setting)
  local self =
    setmetatable({ runs = {}, configurations = list, problem = setting.problem }, metatable)
  for _, configuration in ipairs(list) do
    table.move(configuration.runs, 1, #configuration.runs, #self.runs + 1, self.runs)
  end
  self._setting = setting
  return self
end

local function setting_of(self, method)
  return getmetatable(self) == metatable and self._setting
    or internal.fail(("%s is a method: write e:%s(...)"):format(method, method))
end

---@param problem any
---@return boolean
function M.is_game(problem)
  return type(problem) == "table" and getmetatable(problem).__game ~= nil
end

---@param by string|function
---@return fun(run: optlua.Run): number
local function measure_for(self, by)
  if type(by) == "string" then
    local names = {
      "value",
      "grad_norm",
      "iterations",
      "epochs",
      "seconds",
      table.unpack(summary.metrics(self)),
    }
    if internal.nearest(by, names) ~= by then
      internal.fail(
        ("best: 'by' cannot be '%s'; did you mean '%s'?"):format(by, internal.nearest(by, names))
      )
    end
  end
  return function(run)
    local score = type(by) == "string" and (summary.final(run, by) or math.huge) or by(run)
    if type(score) ~= "number" then
      internal.fail(("best: the function 'by' must return a number, got %s"):format(type(score)))
    end
    return score
  end
end

---@return optlua.Configuration[] winners Copies, with their `edge`.
local function winners_of(self, by)
  local measure, winners, scores, places =
    measure_for(self, by or M.is_game(self.problem) and "grad_norm" or "value"), {}, {}, {}
  for _, configuration in ipairs(self.configurations) do
    local score = values.quantile(summary.measured(configuration.runs, measure), 0.5)
    local place = places[configuration.family] or #winners + 1
    if not winners[place] or score < scores[place] then
      winners[place], scores[place], places[configuration.family] = configuration, score, place
    end
  end
  for i, winner in ipairs(winners) do
    local edge = scores[i] == math.huge and "no configuration has a finite median"
      or configurations.edges_of(winner)
    winners[i] = configurations.merged(winner, { edge = edge })
  end
  return winners
end

---@class optlua.BestOptions
---@field by? string|fun(run: optlua.Run): number What should be least: "value", "grad_norm", "epochs", "seconds", a metric's name, or a function. Default "value", or "grad_norm" for a game.

---Keeps each method's best configuration, by the median over its seeds.
---A seed that diverged or failed counts as infinite. An entry with a label competes only with
---entries of that label. A winner at the edge of its grid gets a notice.
---@param options? optlua.BestOptions
---@return optlua.Experiment
function Experiment:best(options)
  local setting = setting_of(self, "best")
  local winners =
    winners_of(self, read_options("best", options, { by = { "string or function" } }).by)
  for _, winner in ipairs(winners) do
    if winner.edge then
      parallel.notice(values.printable(("best %s: %s"):format(winner.family, winner.edge)))
    end
  end
  return M.new(winners, setting)
end

---Gives the least value that suboptimality is measured from, and says where it is from.
---That is the option `optimum`, or `problem.optimum`, or else a reference solve: the default method,
---from the best point that any run found.
---@param position? integer A configuration's, where they differ in `prox` or `set`. Default 1.
---@return number optimum
---@return string source
function Experiment:optimum(position)
  local setting, configuration = setting_of(self, "optimum"), self.configurations[position or 1]
  if not configuration then
    internal.fail(("optimum: there is no configuration %s"):format(position))
  elseif M.is_game(self.problem) and not setting.options.optimum then
    internal.fail 'a game has no least value: use y = "grad_norm"'
  end
  return optimum.of(setting, configuration)
end

---With several methods, each has a color and its settings differ in their dashes.
---@return optlua.plot.Bundle[]
local function bundles_of(self)
  local bundles, colors, members, families = {}, {}, {}, 0
  for i, configuration in ipairs(self.configurations) do
    local family = configuration.family
    families = colors[family] and families or families + 1
    colors[family], members[family] = colors[family] or families, (members[family] or 0) + 1
    bundles[i] = { runs = configuration.runs, label = configuration.label }
    bundles[i].color, bundles[i].dash =
      colors[family], members[family] > 1 and members[family] or nil
  end
  for _, bundle in ipairs(families == 1 and bundles or {}) do
    bundle.color, bundle.dash = nil, nil
  end
  return bundles
end

---@param options optlua.CurveOptions
---@return optlua.plot.Figure
local function figure_of(self, options)
  local first, bundles = self.configurations[1].options, bundles_of(self)
  local has_rows = type(self.problem) == "table" and self.problem.n and not first.max_iter
  options.x = options.x or (first.epochs or has_rows) and "epochs" or "iterations"
  options.y = options.y or M.is_game(self.problem) and "grad_norm" or "suboptimality"
  if options.y == "suboptimality" then
    local source = "the optimum option"
    for i, bundle in ipairs(bundles) do
      bundle.optimum = options.optimum
      if not bundle.optimum then
        bundle.optimum, source = self:optimum(i)
      end
    end
    options.ylabel = options.ylabel or ("f − f*  (f* from %s)"):format(source)
  end
  return convergence.figure(bundles, options)
end

---Draws a curve for each configuration: the median over its seeds, in a band between the quartiles.
---A run that has ended keeps its last value, and one that diverged counts as infinite.
---@param options? optlua.CurveOptions
function Experiment:plot(options)
  setting_of(self, "plot")
  options = read_options("plot", options, convergence.option_types)
  gnuplot.format_for(options.file)
  figures.draw(figure_of(self, options))
end

---@class optlua.SaveOptions
---@field history? boolean Write the runs' histories, a row for each recorded iterate. Default false.

---Writes a CSV file with a row for each run: its label, ending, value, cost and options.
---@param path string
---@param options? optlua.SaveOptions
function Experiment:save(path, options)
  setting_of(self, "save")
  options = read_options("save", options, { history = { "boolean" } })
  if type(path) ~= "string" then
    internal.fail(("save: expected a file name, got %s"):format(type(path)))
  elseif (path:match "%.(%w+)$" or "csv"):lower() ~= "csv" then
    internal.fail(("%s: an experiment is saved as CSV, so the name must end in .csv"):format(path))
  end
  local export = require "optlua.experiment.export"
  internal.write_file(path, options.history and export.histories(self) or export.runs(self))
end

---The figures of a report. Where there are grids, all but the last show each method's best.
local function pictures_of(self)
  local best = M.new(winners_of(self), self._setting)
  local tuned = #best.configurations < #self.configurations
  local ended_well, pictures = false, {}
  for _, run in ipairs(self.runs) do
    ended_well = ended_well or not convergence.diverged(run)
  end
  local function add(shown, options)
    options.y = options.y or not ended_well and "value" or nil
    local figure = figure_of(shown, options)
    local caption = shown == self and "Every configuration" or "Each method's best configuration"
    caption = ("%s, by %s."):format(caption, figure.xlabel)
      .. (#self.runs > #self.configurations and " Medians, in bands between the quartiles." or "")
    pictures[#pictures + 1] = figures.has_points(figure) and { figure = figure, caption = caption }
      or nil
  end
  local shown = tuned and best or self
  add(shown, {})
  add(shown, { x = "seconds" })
  if not M.is_game(self.problem) then
    add(shown, { y = "grad_norm" })
  end
  for _, name in ipairs(summary.metrics(shown)) do
    add(shown, { y = name })
  end
  if tuned then
    add(self, {})
  end
  return pictures
end

---@class optlua.ReportOptions
---@field title? string Default "Comparison of methods".

---Writes one self-contained HTML page with the table, the plots, the options and the versions.
---@param path string
---@param options? optlua.ReportOptions
function Experiment:report(path, options)
  setting_of(self, "report")
  options =
    read_options("report", options, { title = { "string", default = "Comparison of methods" } })
  if type(path) ~= "string" then
    internal.fail(("report: expected a file name, got %s"):format(type(path)))
  end
  internal.check_writable(path)
  internal.write_file(
    path,
    require("optlua.experiment.report").page(self, options.title, pictures_of(self))
  )
end

return M
