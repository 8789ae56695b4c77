-- On the octopus, gradient descent needs a time that grows exponentially with the dimension, and
-- perturbed gradient descent about a linear one (Du et al., 2017).
--
--   optlua examples/octopus.lua [picture.svg]
local ol = require "optlua"

local L = 1.5

local function iterations(dim, options)
  local octopus = ol.problems.octopus { dim = dim, L = L }
  options.lr, options.target = 1 / (4 * L), octopus.optimum + 0.1
  options.max_iter, options.tol = 20000, 0
  local r = ol.minimize(octopus, octopus.x0, options)
  return r.converged and r.iterations or "stuck"
end

local plain_curve, perturbed_curve = { label = "plain", y = {} }, { label = "perturbed", y = {} }
local dims = { 1, 2, 3, 4, 5, 6, 10, 20, 40 }
print(("%9s %9s %9s"):format("dimension", "plain", "perturbed"))
for i, dim in ipairs(dims) do
  local plain = iterations(dim, { method = "gd" })
  local perturbed = iterations(dim, {
    method = "perturbed_gd",
    radius = math.exp(1) / 100,
    grad_threshold = math.exp(1) / 100,
    wait = 1,
    min_decrease = -math.huge,
  })
  print(("%9d %9s %9s"):format(dim, plain, perturbed))
  plain_curve.y[i], perturbed_curve.y[i] =
    tonumber(plain) or math.huge, tonumber(perturbed) or math.huge
end
print "From 7 dimensions on, the waiting unknowns underflow, and plain descent never leaves."

if arg[1] then
  plain_curve.x, perturbed_curve.x = dims, dims
  ol.plot.lines {
    plain_curve,
    perturbed_curve,
    xlabel = "dimension",
    ylabel = "iterations",
    logx = true,
    logy = true,
    file = arg[1],
  }
end
