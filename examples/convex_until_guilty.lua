-- Robust regression with a bounded loss is not convex. Acceleration that assumes convexity until it
-- is proven wrong (Carmon et al., 2017) still needs far fewer gradients than gradient descent.
--
--   optlua examples/convex_until_guilty.lua [picture.svg]
local ol = require "optlua"

local function regression(rng)
  local rows, features = 60, 30
  local A = rng:normal { rows, features }
  local outliers = rng:uniform(rows):lt(0.3)
  local b = A:dot(2 * rng:normal(features)) + 3 * rng:normal(rows) + outliers
  return function(x)
    local squares = (A:dot(x) - b) ^ 2
    return (squares / (1 + squares)):mean()
  end,
    ol.zeros(features)
end

print "Gradients needed to reach a gradient norm of 1e-5"
print(("%7s %8s %10s"):format("problem", "gd", "agd_guilty"))
for seed = 1, 5 do
  local f, x0 = regression(ol.rng(seed))
  local function gradients(method)
    local r = ol.minimize(f, x0, { method = method, tol = 1e-5, max_iter = 1e6 })
    return r.converged and r.evals.grad or r.status
  end
  print(("%7d %8s %10s"):format(seed, gradients "gd", gradients "agd_guilty"))
end

if arg[1] then
  local f, x0 = regression(ol.rng(1))
  local e = ol.compare(f, x0, { "gd", "agd_guilty" }, { tol = 1e-5, max_iter = 1e6 })
  e:plot { x = "samples", y = "grad_norm", xlabel = "gradients", file = arg[1] }
end
