-- On the octopus, gradient descent needs a time that grows exponentially with the dimension, and
-- perturbed gradient descent about a linear one (Du et al., 2017).
local ol = require "optlua"

local L = 1.5

local function iterations(dim, options)
  local octopus = ol.problems.octopus { dim = dim, L = L }
  options.lr, options.target = 1 / (4 * L), octopus.optimum + 0.1
  options.max_iter, options.tol = 20000, 0
  local r = ol.minimize(octopus, octopus.x0, options)
  return r.converged and r.iterations or "stuck"
end

print(("%9s %9s %9s"):format("dimension", "plain", "perturbed"))
for _, dim in ipairs { 1, 2, 3, 4, 5, 6, 10, 20, 40 } do
  local plain = iterations(dim, { method = "gd" })
  local perturbed = iterations(dim, {
    method = "perturbed_gd",
    radius = math.exp(1) / 100,
    grad_threshold = math.exp(1) / 100,
    wait = 1,
    min_decrease = -math.huge,
  })
  print(("%9d %9s %9s"):format(dim, plain, perturbed))
end
print "From 7 dimensions on, the waiting unknowns underflow, and plain descent never leaves."
