-- ol.rate: how fast a sequence falls.
local internal = require("optlua.core").internal
local values = require "optlua.values"

---@class optlua
local M = {}

---@return number[] across
---@return number[] up The points on the axes where the model is a line.
local function straightened(xs, ys, kind)
  local across, up = {}, {}
  for i, y in ipairs(ys) do
    local x = xs[i]
    if y < 0 or y == math.huge then
      internal.fail(("rate: ys must be positive and finite, but ys[%d] is %g"):format(i, y))
    elseif not values.is_finite(x) or kind == "power" and x < 0 then
      local needed = kind == "power" and "positive and finite" or "finite"
      internal.fail(("rate: xs must be %s, but xs[%d] is %g"):format(needed, i, x))
    elseif y > 0 and (x > 0 or kind == "linear") then
      across[#across + 1], up[#up + 1] = kind == "power" and math.log(x) or x, math.log(y)
    end
  end
  return across, up
end

local function mean(list)
  local sum = 0
  for _, value in ipairs(list) do
    sum = sum + (value - list[1])
  end
  return list[1] + sum / #list
end

---Fits y = c x^p or y = c q^x, by least squares on log y, and gives the exponent p or the factor q.
---It leaves out what a history has and logarithms cannot take: a y of 0 or NaN, and for "power" an x
---of 0.
---@param xs any A vector or a list, such as `history.iteration`.
---@param ys any As many errors.
---@param kind? "power"|"linear" Default "power".
---@return number rate
---@return {constant: number, r_squared: number} fit c, and the share of the variance of log y that the fit explains.
function M.rate(xs, ys, kind)
  kind = kind or "power"
  if kind ~= "power" and kind ~= "linear" then
    internal.fail(("rate: the kind must be 'power' or 'linear', got '%s'"):format(kind))
  end
  xs, ys = values.numbers(xs, "rate: xs"), values.numbers(ys, "rate: ys")
  if #xs ~= #ys then
    internal.fail(("rate: xs has %d values, but ys has %d"):format(#xs, #ys))
  end
  local across, up = straightened(xs, ys, kind)
  local xx, xy, yy = 0, 0, 0
  local x_mean, y_mean = across[1] and mean(across), up[1] and mean(up)
  for i, x in ipairs(across) do
    local dx, dy = x - x_mean, up[i] - y_mean
    xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
  end
  if xx == 0 then
    internal.fail "rate: it needs at least two points with different x and positive y"
  end
  local slope = xy / xx
  local fit =
    { constant = math.exp(y_mean - slope * x_mean), r_squared = yy > 0 and slope * xy / yy or 1 }
  return kind == "power" and slope or math.exp(slope), fit
end

return M
