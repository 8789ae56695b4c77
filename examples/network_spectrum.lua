-- The Hessian of a small network along its training. Most eigenvalues stay near zero, a few large
-- ones stand apart, and negative curvature fades as the loss falls.
--
--   optlua examples/network_spectrum.lua [picture.svg]
local ol = require "optlua"

-- Three noisy clusters in ten dimensions.
local rng, rows, classes = ol.rng(1), 300, 3
local labels = rng:integers(1, classes, rows)
local data = rng:normal({ classes, 10 }):take(labels) + rng:normal { rows, 10 }

local network = ol.problems.mlp(data, labels, { hidden = 20, activation = "tanh", seed = 1 })
local solver =
  ol.solver(network, network.x0, { method = "adam", lr = 0.01, batch = 30, max_iter = 1000 })

print " step      loss  least eigenvalue  largest  trace  share near zero"
for _, step in ipairs { 0, 10, 30, 100, 300, 1000 } do
  solver:step(step - solver.iteration)
  local x = solver.x
  local least = ol.spectrum(network, x, { k = 1, tol = 1e-3 }).values[1]
  local largest = ol.spectrum(network, x, { k = 1, tol = 1e-3, which = "largest" }).values[1]
  local density = ol.spectral_density(network, x, { probes = 4 })
  local near_zero = (density.weights * density.nodes:abs():lt(largest / 20)):sum()
  print(
    ("%5d  %8.5f  %16.5f  %7.3f  %5.2f  %15.2f"):format(
      step,
      network(x),
      least,
      largest,
      density.trace,
      near_zero
    )
  )
end

if arg[1] then
  ol.plot.spectrum(ol.spectral_density(network, solver.x), { file = arg[1] })
end
