-- The landscape of the spherical 3-spin glass. The higher a critical point's energy, the more
-- directions lead down from it, so descent is not trapped until it reaches a narrow band of minima.
--
--   optlua examples/spin_glass.lua [picture.svg]
local ol = require "optlua"

local THRESHOLD = 2 * math.sqrt(2 / 3) -- for many spins, minima lie below -THRESHOLD per spin
local rng = ol.rng(1)

-- The share of negative eigenvalues that random matrix theory predicts at an energy per spin.
local function predicted_share(energy)
  local t = math.max(-1, math.min(energy / THRESHOLD, 1))
  return 0.5 + (t * math.sqrt(1 - t ^ 2) + math.asin(t)) / math.pi
end

-- A few steps up or down from a random point spread the starts over all energies.
local function spread_start(glass)
  local x, gradient = glass:random_start(rng), ol.grad(glass)
  local step = rng:uniform() < 0.5 and -0.05 or 0.05
  for _ = 1, rng:integers(0, 15) do
    x = glass.set:project(x + step * gradient(x))
  end
  return x
end

local function mean_and_deviation(values)
  local mean = ol.mean(values)
  return mean, ((ol.tensor(values) - mean) ^ 2):mean() ^ 0.5
end

local spins, tries = 12, 400
local glass = ol.problems.spin_glass { dim = spins, seed = 1 }
local energies, shares, misfits, by_index = {}, {}, {}, {}
for _ = 1, tries do
  local result = ol.critical_point(glass, spread_start(glass), { tol = 1e-9, max_iter = 60 })
  if result.converged then -- the others stall at a false minimum of the gradient's norm
    local energy, index = result.value / spins, result.point.index
    by_index[index] = by_index[index] or {}
    table.insert(by_index[index], energy)
    table.insert(energies, energy)
    table.insert(shares, index / (spins - 1))
    table.insert(misfits, math.abs(index / (spins - 1) - predicted_share(energy)))
  end
end

print(("%d spins: %d of %d searches found a critical point"):format(spins, #energies, tries))
print "index  points  energy per spin  predicted index"
for index = 0, spins - 1 do
  if by_index[index] then
    local energy = ol.mean(by_index[index])
    local predicted = predicted_share(energy) * (spins - 1)
    print(("%5d  %6d  %15.3f  %15.1f"):format(index, #by_index[index], energy, predicted))
  end
end
local energy_mean, energy_deviation = mean_and_deviation(energies)
local share_mean, share_deviation = mean_and_deviation(shares)
local covariance = ((ol.tensor(energies) - energy_mean) * (ol.tensor(shares) - share_mean)):mean()
print(
  ("correlation of energy and index: %.3f"):format(covariance / energy_deviation / share_deviation)
)
print(("mean distance from the predicted share: %.3f"):format(ol.mean(misfits)))

print(("\nMinima from random starts (the threshold is %.3f):"):format(-THRESHOLD))
print "spins  energy per spin  deviation"
for _, size in ipairs { 12, 24, 48 } do
  local larger, minima = ol.problems.spin_glass { dim = size, seed = 1 }, {}
  for i = 1, 30 do
    minima[i] = ol.minimize(larger, larger:random_start(rng), { tol = 1e-6 }).value / size
  end
  print(("%5d  %15.3f  %9.3f"):format(size, mean_and_deviation(minima)))
end

if arg[1] then
  local predicted = {}
  for i, energy in ipairs(energies) do
    predicted[i] = predicted_share(energy)
  end
  ol.plot.scatter {
    { x = energies, y = shares, label = "critical points" },
    { x = energies, y = predicted, label = "random matrix theory" },
    xlabel = "energy per spin",
    ylabel = "share of negative eigenvalues",
    file = arg[1],
  }
end
