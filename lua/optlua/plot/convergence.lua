-- Convergence curves: of one run, or the median and the quartiles of several.
local figures = require "optlua.plot.figure"
local internal = require("optlua.core").internal
local read_options = require "optlua.options"
local values = require "optlua.values"

local M = {}

M.option_types = figures.option_types { x = "string", y = "string", optimum = "number" }

local EPSILON = 2 ^ -52
local MOST_POSITIONS = 2000

local columns_of_x = { epochs = "samples", iterations = "iteration", iteration = "iteration" }
columns_of_x.samples, columns_of_x.seconds = "samples", "seconds"

local axis_labels = {
  iteration = "iterations",
  samples = "sample gradients",
  value = "objective",
  grad_norm = "gradient norm",
  batch_value = "loss on the batch",
  suboptimality = "f − f*",
}

---The runs of one curve.
---@class optlua.plot.Bundle
---@field runs table[]
---@field label? string
---@field optimum? number
---@field color? integer
---@field dash? integer

---@param run table
---@return boolean
function M.diverged(run)
  return run.status == "nonfinite" or run.status == "unbounded" or run.status == "failed"
end

local function refuse(option, wrong, valid)
  table.sort(valid)
  local text = "option '%s' cannot be '%s'; did you mean '%s'? (there are: %s)"
  internal.fail(
    text:format(option, wrong, internal.nearest(wrong, valid), table.concat(valid, ", "))
  )
end

---@param bundles table[] Each with its `runs`.
---@return string[] names The histories' columns of single numbers.
function M.columns(bundles)
  local seen, names = {}, {}
  for _, bundle in ipairs(bundles) do
    for _, run in ipairs(bundle.runs) do
      for name, column in pairs(run.history or {}) do
        if not seen[name] and #column:shape() == 1 then
          seen[name], names[#names + 1] = true, name
        end
      end
    end
  end
  table.sort(names)
  return names
end

---The rows of a run's history in which the quantity was computed.
---@return {x: number[], y: number[], diverged: boolean}
local function curve_of(run, x, y, optimum)
  local curve = { x = {}, y = {}, diverged = M.diverged(run) }
  local column = run.history and run.history[y == "suboptimality" and "value" or y]
  if not column then
    return curve
  end
  local unit = x == "epochs" and run.epochs > 0 and run.evals.samples / run.epochs or 1
  local xs, ys, floor = run.history[columns_of_x[x]]:totable(), column:totable(), nil
  for i, value in ipairs(ys) do
    if value == value then
      if y == "suboptimality" then
        -- Below this the difference is rounding, which a logarithmic axis would magnify.
        floor = floor or EPSILON * math.max(math.abs(optimum), EPSILON * math.abs(value))
        value = math.max(value - optimum, floor)
      end
      table.insert(curve.x, xs[i] / unit)
      table.insert(curve.y, value)
    end
  end
  return curve
end

---@param timed boolean Whether x is time, which one slow run must not stretch.
---@return number[] positions Where any of the curves has a point, thinned evenly.
local function positions_of(curves, timed)
  local seen, all, kept, ends = {}, {}, {}, {}
  for _, curve in ipairs(curves) do
    ends[#ends + 1] = curve.x[#curve.x]
  end
  table.sort(ends)
  local last = timed and ends[#ends // 2 + 1] or math.huge
  for _, curve in ipairs(curves) do
    for _, x in ipairs(curve.x) do
      all[#all + 1], seen[x] = not seen[x] and x <= last and x or nil, true
    end
  end
  table.sort(all)
  local stride = math.ceil(#all / MOST_POSITIONS)
  for i, x in ipairs(all) do
    kept[#kept + 1] = (i % stride == 0 or i < 100 or i == #all) and x or nil
  end
  return kept
end

---A curve between its points. After its end, a run stays where it stopped, or is infinite.
local function sample(curve, positions)
  local xs, ys, at, found = curve.x, curve.y, 1, {}
  for i, x in ipairs(positions) do
    while xs[at + 1] and xs[at + 1] <= x do
      at = at + 1
    end
    if not xs[at] or not xs[at + 1] and x > xs[at] and curve.diverged then
      found[i] = math.huge
    elseif not xs[at + 1] or x <= xs[at] then
      found[i] = ys[at]
    else
      local share, from, to = (x - xs[at]) / (xs[at + 1] - xs[at]), ys[at], ys[at + 1]
      found[i] = from > 0 and to > 0 and from ^ (1 - share) * to ^ share
        or from + share * (to - from)
    end
  end
  return found
end

---@return optlua.plot.Series
local function summarize(curves, timed)
  if #curves == 1 then
    return { x = curves[1].x, y = curves[1].y, style = "lines" }
  end
  local series = { x = positions_of(curves, timed), y = {}, low = {}, high = {}, style = "lines" }
  local samples = {}
  for k, curve in ipairs(curves) do
    samples[k] = sample(curve, series.x)
  end
  for i in ipairs(series.x) do
    local sorted = {}
    for k, sampled in ipairs(samples) do
      sorted[k] = sampled[i] == sampled[i] and sampled[i] or math.huge
    end
    table.sort(sorted)
    series.low[i], series.y[i], series.high[i] =
      values.quantile(sorted, 0.25), values.quantile(sorted, 0.5), values.quantile(sorted, 0.75)
  end
  return series
end

---Picks the scale, and keeps a curve that blows up from flattening the others.
---@param figure optlua.plot.Figure
---@param y string
---@param sound boolean[] For each curve, whether none of its runs diverged.
local function choose_scale(figure, y, sound)
  local least, least_positive, start, top = math.huge, math.huge, -math.huge, -math.huge
  for i, series in ipairs(figure) do
    local most = -math.huge
    for _, value in ipairs(series.y) do
      least, most = math.min(least, value), math.max(most, value)
      least_positive = value > 0 and math.min(least_positive, value) or least_positive
    end
    if values.is_finite(series.y[1]) then
      local is_metric = not axis_labels[y] -- which may well be meant to rise
      local behaves = series.y[#series.y] <= series.y[1] or is_metric and sound[i]
      start, top = math.max(start, series.y[1]), behaves and math.max(top, most) or top
    end
  end
  if figure.logy == nil then
    local is_error = y == "suboptimality" or y == "grad_norm"
    figure.logy = least >= 0
      and least_positive < math.huge
      and (is_error or start > 10 * least_positive)
  end
  if top > -math.huge then
    figure.ceiling = figure.logy and math.max(top, 100 * start) or top + (top - least) / 2
  end
end

---@param bundles optlua.plot.Bundle[]
---@param options table Those of optlua.CurveOptions, with `x` and `y` set.
---@return optlua.plot.Figure
function M.figure(bundles, options)
  local x, y, quantities = options.x, options.y, M.columns(bundles)
  table.insert(quantities, "suboptimality")
  if not columns_of_x[x] then
    refuse("x", x, { "iterations", "epochs", "samples", "seconds" })
  elseif internal.nearest(y, quantities) ~= y then
    refuse("y", y, quantities)
  end
  local figure = figures.new(options, {
    xlabel = axis_labels[x] or x,
    ylabel = axis_labels[y] or y,
    counts = columns_of_x[x] == "iteration",
  })
  local sound = {}
  for i, bundle in ipairs(bundles) do
    local curves, diverged = {}, 0
    for k, run in ipairs(bundle.runs) do
      curves[k] = curve_of(run, x, y, bundle.optimum)
      diverged = diverged + (curves[k].diverged and 1 or 0)
    end
    local series = summarize(curves, x == "seconds")
    series.label, series.color, series.dash = bundle.label, bundle.color, bundle.dash
    if bundle.label and 2 * diverged >= #curves then
      series.label = bundle.label
        .. (bundle.runs[1].status == "failed" and " (failed)" or " (diverged)")
    end
    figure[i], sound[i] = series, diverged == 0
  end
  choose_scale(figure, y, sound)
  return figure
end

---@param run table
---@param column string
---@return integer rows In which the run computed it.
local function rows_with(run, column)
  return run.history[column] and #curve_of(run, "iterations", column).x or 0
end

---@param result optlua.Result
---@param options? optlua.CurveOptions
function M.of_result(result, options)
  if type(result) ~= "table" or not result.history then
    internal.fail "plot is a method: write r:plot(options)"
  end
  options = read_options("plot", options, M.option_types)
  local only_batches = rows_with(result, "value") <= 2 and rows_with(result, "batch_value") > 2
  options.x = options.x or "iterations"
  options.y = options.y
    or options.optimum and "suboptimality"
    or result.history.y and "grad_norm"
    or only_batches and "batch_value"
    or "value"
  if options.y == "suboptimality" and not options.optimum then
    internal.fail "a single run's suboptimality needs the option 'optimum'"
  end
  figures.draw(M.figure({ { runs = { result }, optimum = options.optimum } }, options))
end

return M
