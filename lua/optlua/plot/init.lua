-- ol.plot: pictures through gnuplot.
local core = require "optlua.core"
local figures = require "optlua.plot.figure"
local read_options = require "optlua.options"
local values = require "optlua.values"

local fail = core.internal.fail

---Pictures as SVG, PNG or PDF, or in the terminal. They need the program gnuplot.
---@class optlua.plot
local M = {}

---@class optlua.PlotOptions
---@field file? string Ends in .svg, .png or .pdf. Default: draw in the terminal.
---@field title? string
---@field xlabel? string
---@field ylabel? string
---@field logx? boolean A logarithmic x axis, which leaves out what is not positive.
---@field logy? boolean The same for y.
---@field xrange? number[] `{low, high}`. Default: what the data cover.
---@field yrange? number[] The same for y.
---@field size? number[] `{width, height}` in inches. Default: about `{6, 4}`.

---@class optlua.CurveOptions: optlua.PlotOptions
---@field x? "iterations"|"epochs"|"samples"|"seconds" Default: "epochs" for an experiment with that budget, and otherwise "iterations".
---@field y? string "value", "suboptimality", "grad_norm", "batch_value" or a metric's name. Default: "value" for a run, "suboptimality" for an experiment, "grad_norm" for a game.
---@field optimum? number The least value, for "suboptimality".

---@class optlua.Series
---@field x? any A vector or a list. Default 1, 2, 3...
---@field y any As many values. One that is not finite leaves a gap.
---@field label? string Its name in the legend.
---@field style? "lines"|"points" For a picture with both. Default: that of the call.
---@field low? any With `high`, a band around the line.
---@field high? any

---@class optlua.SeriesPlot: optlua.PlotOptions
---@field [integer] optlua.Series

---@class optlua.LandscapeOptions: optlua.PlotOptions
---@field x? number[] The range of the first unknown. Default: around the paths, or `{-2, 2}`.
---@field y? number[] The range of the second.
---@field paths? table A list of results or of matrices with two columns, or an experiment.
---@field labels? string[] The paths' names. Default: a result's label or method.
---@field levels? integer How many contours. Default 14.
---@field resolution? integer Evaluations along each axis. Default 121.

local VECTOR = "table or userdata"
local series_types = {
  x = { VECTOR },
  y = { VECTOR },
  low = { VECTOR },
  high = { VECTOR },
  label = { "string or number" },
  style = { "string" },
}

---Parts a table into its list and its named fields.
---@param name string
---@param given any
---@return any[] list
---@return table fields
local function split(name, given)
  if type(given) ~= "table" then
    fail(("%s: expected a table such as {{x = xs, y = ys}}, got %s"):format(name, type(given)))
  end
  local list, fields = table.move(given, 1, #given, 1, {}), {}
  for key, value in pairs(given) do
    if list[key] == nil then
      fields[key] = value
    end
  end
  return list, fields
end

---@param name string
---@param given any
---@param style string
---@return optlua.plot.Series
local function read_series(name, given, style)
  if values.is_tensor(given) or type(given) == "table" and type(given[1]) == "number" then
    given = { y = given }
  end
  local series = read_options(name, given, series_types)
  series.y = values.numbers(series.y, name .. ": y")
  series.x = series.x or #series.y > 0 and core.range(1, #series.y) or {}
  for _, column in ipairs { "x", "low", "high" } do
    series[column] = series[column] and values.numbers(series[column], name .. ": " .. column)
    if series[column] and #series[column] ~= #series.y then
      fail(("%s: %s has %d values, but y has %d"):format(name, column, #series[column], #series.y))
    end
  end
  if (series.low == nil) ~= (series.high == nil) then
    fail(name .. ": a band needs both low and high")
  end
  series.style = series.style or style
  if series.style ~= "lines" and series.style ~= "points" then
    fail(("%s: the style must be 'lines' or 'points', got '%s'"):format(name, series.style))
  end
  return series
end

local function draw_series(name, plot, more, style)
  local list, options = split(name, plot)
  if #list == 0 and options.y then -- a lone series, written among the options
    list[1] = {}
    for field in pairs(series_types) do
      list[1][field], options[field] = options[field], nil
    end
  end
  for key, value in pairs(read_options(name, more, figures.option_types())) do
    options[key] = value
  end
  local figure = read_options(name, options, figures.option_types())
  for i, given in ipairs(list) do
    figure[i] = read_series(("%s: series %d"):format(name, i), given, style)
  end
  figures.draw(figure)
end

---Draws curves: `ol.plot.lines{{x = xs, y = ys, label = "f"}, logy = true, file = "f.svg"}`.
---@param plot optlua.SeriesPlot The series, then the options.
---@param options? optlua.PlotOptions The options may also come here.
function M.lines(plot, options)
  draw_series("lines", plot, options, "lines")
end

---Draws points. It takes what `ol.plot.lines` takes.
---@param plot optlua.SeriesPlot The series, then the options.
---@param options? optlua.PlotOptions The options may also come here.
function M.scatter(plot, options)
  draw_series("scatter", plot, options, "points")
end

local function is_callable(value)
  return type(value) == "function" or type(value) == "table" and (getmetatable(value) or {}).__call
end

---Draws the contours of a function of two unknowns, and the paths of runs on them.
---A path goes from an open circle to a filled one. Contours are spaced by the area that they enclose.
---@param problem any A function or a problem; or a game, with results of `ol.minimax` as paths.
---@param options? optlua.LandscapeOptions
function M.landscape(problem, options)
  if
    not (is_callable(problem) or type(problem) == "table" and (getmetatable(problem) or {}).__game)
  then
    fail(("landscape: argument 1 must be a function or a problem, got %s"):format(type(problem)))
  end
  local own = { x = VECTOR, y = VECTOR, paths = "table", labels = "table" }
  own.levels, own.resolution = "count", "count"
  options = read_options("landscape", options, figures.option_types(own))
  require("optlua.plot.landscape").draw(problem, options)
end

---Draws eigenvalues in order, with the negative ones marked, or their density.
---`ol.plot.spectrum(problem, x, options)` computes the Hessian's at `x` first.
---@param spectrum any A vector, or what `ol.spectrum`, `ol.classify` or `ol.spectral_density` gave.
---@param options? optlua.PlotOptions With `logy`, eigenvalues are drawn by their size.
---@overload fun(problem: any, x: any, options?: optlua.PlotOptions)
function M.spectrum(spectrum, options, ...)
  if is_callable(spectrum) then
    spectrum, options = core.spectrum(spectrum, options, { vectors = false }), ...
  elseif not options and type(spectrum) == "table" and not getmetatable(spectrum) then
    local list, fields = split("spectrum", spectrum) -- in one table, as `lines` takes them
    if #list > 0 or fields.values then
      spectrum, options = fields.values or type(list[1]) ~= "number" and list[1] or list, fields
      fields.values, fields.vectors, fields.residuals = nil, nil, nil
    end
  end
  options = read_options("spectrum", options, figures.option_types())
  require("optlua.plot.spectrum").draw(spectrum, options)
end

return M
