-- Eigenvalues in order, or their density.
local figures = require "optlua.plot.figure"
local internal = require("optlua.core").internal
local values = require "optlua.values"

local M = {}

local SAMPLES = 600
-- A density's nodes are blurred by a Gaussian of this share of their spread.
local BLUR = 0.01

---@param eigenvalues number[]
---@param options optlua.PlotOptions
---@return optlua.plot.Figure
local function in_order(eigenvalues, options)
  local sorted = table.move(eigenvalues, 1, #eigenvalues, 1, {})
  for i, value in ipairs(sorted) do
    if not values.is_finite(value) then
      internal.fail(("eigenvalue %d is not finite"):format(i))
    end
  end
  table.sort(sorted)
  local negative = { x = {}, y = {}, style = "points", color = 2 }
  local others = { x = {}, y = {}, style = "points", color = 1 }
  for i, value in ipairs(sorted) do
    local series = value < 0 and negative or others
    table.insert(series.x, i)
    table.insert(series.y, options.logy and math.abs(value) or value)
  end
  local ylabel = options.logy and #negative.y > 0 and "|eigenvalue|" or "eigenvalue"
  local figure = figures.new(options, { others, xlabel = "index", ylabel = ylabel, counts = true })
  if #negative.y > 0 then
    figure[#others.y > 0 and 2 or 1] = negative
    negative.label, others.label =
      ("%d negative"):format(#negative.y), ("%d not negative"):format(#others.y)
  end
  return figure
end

---@param density optlua.Density
---@param options optlua.PlotOptions
---@return optlua.plot.Figure
local function smoothed(density, options)
  local nodes = values.numbers(density.nodes, "a density's nodes")
  local weights = values.numbers(density.weights, "a density's weights")
  if #nodes == 0 or #nodes ~= #weights then
    internal.fail "a density needs nodes, and a weight for each"
  end
  local least, most, lightest = math.huge, -math.huge, math.huge
  for i, node in ipairs(nodes) do
    least, most = math.min(least, node), math.max(most, node)
    lightest = math.min(lightest, math.max(weights[i], 1e-6))
  end
  local width = BLUR * math.max(most - least, 1e-6 * math.abs(most), most == least and 1 or 0)
  local height = 1 / (width * math.sqrt(2 * math.pi))
  local series = { x = {}, y = {}, style = "area" }
  for k = 0, SAMPLES do
    local x, sum = least - 5 * width + k / SAMPLES * (most - least + 10 * width), 0
    for i, node in ipairs(nodes) do
      sum = sum + weights[i] * math.exp(-((x - node) / width) ^ 2 / 2)
    end
    series.x[k + 1], series.y[k + 1] = x, height * math.max(sum, lightest / 3)
  end
  return figures.new(options, { series, xlabel = "eigenvalue", ylabel = "density", logy = true })
end

---@param spectrum any
---@param options optlua.PlotOptions
function M.draw(spectrum, options)
  if type(spectrum) == "table" and spectrum.nodes then
    return figures.draw(smoothed(spectrum, options))
  elseif type(spectrum) == "table" and spectrum.kind and not spectrum.eigenvalues then
    internal.fail "a matrix-free classification has no eigenvalues: draw ol.spectral_density"
  end
  local eigenvalues = type(spectrum) == "table" and (spectrum.values or spectrum.eigenvalues)
  figures.draw(in_order(values.numbers(eigenvalues or spectrum, "the spectrum"), options))
end

return M
