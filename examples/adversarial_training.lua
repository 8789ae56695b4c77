-- Plain training leans on many weak features, which a small change of each overturns. Adversarial
-- training keeps to the strong one: it is a little less accurate, and stays so under attack
-- (Tsipras et al., 2019).
--
--   optlua examples/adversarial_training.lua [picture.svg]
local ol = require "optlua"

local WEAK_FEATURES, THREAT = 40, { radius = 0.5, norm = math.huge, steps = 5 }
local rng = ol.rng(1)

local function examples(count)
  local labels = 2 * rng:integers(0, 1, count):astype "float64" - 1
  local signal = ol.concat { { 2 }, ol.full(WEAK_FEATURES, 0.35) }
  return ol.outer(labels, signal) + rng:normal { count, #signal }, labels
end

local A, b = examples(1000)
local test_A, test_b = examples(2000)
local network = ol.problems.mlp(A, b, { hidden = 8, loss = "logistic" })
local robust = ol.adversarial(network, THREAT)

local function accuracy(x, rows)
  return network:predict(x, rows):eq(test_b):mean()
end

local curves = {}
print(("%-12s %8s %13s"):format("training", "accuracy", "under attack"))
for i, case in ipairs { { "plain", network }, { "adversarial", robust } } do
  local options = { method = "adam", lr = 0.01, batch = 50, epochs = 20 }
  local x = ol.minimize(case[2], network.x0, options).x
  local attacked = robust:perturb(x, test_A, test_b)
  print(("%-12s %8.3f %13.3f"):format(case[1], accuracy(x, test_A), accuracy(x, attacked)))
  if arg[1] then
    curves[i] = { x = ol.linspace(0.05, 1, 20), y = {}, label = case[1] }
    for k, radius in ipairs(curves[i].x) do
      local threat =
        ol.adversarial(network, { radius = radius, norm = THREAT.norm, steps = THREAT.steps })
      curves[i].y[k] = accuracy(x, threat:perturb(x, test_A, test_b))
    end
  end
end

if arg[1] then
  ol.plot.lines(curves, { xlabel = "radius of the attack", ylabel = "accuracy", file = arg[1] })
end
