-- Fits a curve, with standard errors. Given a file of NIST's nonlinear regression data sets, it fits
-- that from both of its starts, and counts the certified digits.
--
--   optlua examples/curve_fit.lua [Misra1a.dat [picture.svg]]
local ol = require "optlua"

local function made_up_fit()
  local t = ol.linspace(0, 10, 200)
  local function model(b)
    return b[1] * ol.exp(-b[2] * t) * ol.cos(b[3] * t) + b[4]
  end
  local y = model { 2, 0.3, 1.5, 0.5 } + 0.05 * ol.rng(1):normal(200)
  return {
    name = "A damped oscillation, made with b = (2, 0.3, 1.5, 0.5) and noise",
    formula = "y = b1*exp(-b2*t)*cos(b3*t) + b4",
    starts = { { 1, 1, 1, 0 } },
    residuals = function(b)
      return model(b) - y
    end,
  }
end

local nist = dofile((arg[0]:gsub("[^/]*$", "support/nist.lua", 1)))
local fit = arg[1] and nist.read(arg[1]) or made_up_fit()
local problem = ol.least_squares(fit.residuals)
print(fit.name)
print(fit.formula)

local residuals = { xlabel = "observation", ylabel = "residual", file = arg[2] }
for _, start in ipairs(fit.starts) do
  local r = ol.minimize(problem, start)
  print(("\nFrom (%s):"):format(table.concat(start, ", ")))
  print(r)
  residuals[1] = { y = fit.residuals(ol.tensor(r.x)) }
  local stderr = ol.covariance(problem, r.x).stderr
  for i, value in ipairs(r.x) do
    print(("  b%d = %17.10e +- %.2e"):format(i, value, stderr[i]))
  end
  if fit.certified then
    print(("  %.1f certified digits in every parameter"):format(nist.digits(r.x, fit.certified)))
  end
end

if arg[2] then
  ol.plot.scatter(residuals)
end
