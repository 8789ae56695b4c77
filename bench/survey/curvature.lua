-- Prints the microseconds of each derivative and curvature call. The last column is matrix-free.
local ol = require "optlua"
local rows = require "rows"

local SIZES = { 10, 1000, 100000 }

local problem = ol.least_squares(function(x)
  return ol.concat { 10 * (x:slice(2, -1) - x:slice(1, -2) ^ 2), 1 - x }
end)
local gradient, hessian = ol.grad(problem), ol.hessian(problem)

local function curvature_at(x)
  return #x < SIZES[3] and hessian(x) or function(v)
    return ol.hvp(problem, x, v)
  end
end

local function at_x(derivative)
  return function(x)
    return derivative(x)
  end
end

local function call_of(name, options)
  return function(x)
    return ol[name](problem, x, options)
  end
end

local function step_of(name)
  return function(x, h, g)
    return ol[name](h, g, 0.01 * #x)
  end
end

-- Each has a name and a call. A `dense` one needs the whole matrix.
local calls = {
  { "grad", at_x(gradient) },
  {
    "hvp",
    function(x)
      return ol.hvp(problem, x, x)
    end,
  },
  { "hessian", at_x(hessian), dense = true },
  { "classify", call_of "classify" },
  { "spectrum", call_of "spectrum", dense = true },
  { "spectrum, k = 1", call_of("spectrum", { k = 1, tol = 1e-4 }) },
  { "spectral_density", call_of "spectral_density" },
  { "strict_saddle", call_of("strict_saddle", { alpha = 1, gamma = 1, epsilon = 1e9, delta = 1 }) },
  { "covariance", call_of "covariance", dense = true },
  { "critical_point", call_of "critical_point" },
  { "trust_region_step", step_of "trust_region_step" },
  { "cubic_step", step_of "cubic_step" },
}

rows.heading("unknowns", table.unpack(SIZES))
for _, call in ipairs(calls) do
  rows.row(call[1], SIZES, function(size)
    if call.dense and size == SIZES[3] then
      return nil
    end
    local x = ol.full(size, 1.01)
    local h, g = curvature_at(x), gradient(x)
    return function()
      call[2](x, h, g)
    end
  end)
end
