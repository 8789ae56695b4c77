-- A small GAN learns a skewed one-dimensional distribution from its samples.
--
--   optlua examples/gan.lua [picture.svg]
local ol = require "optlua"

local BATCH, HIDDEN, STEPS = 128, 16, 4000

-- The data are this function of normal noise, which the generator does not know.
local function truth(noise)
  return 1 + (0.5 * noise):exp()
end

local function new_network(rng)
  return {
    W = rng:normal { 1, HIDDEN },
    b = rng:normal(HIDDEN),
    v = 0.1 * rng:normal(HIDDEN),
    c = 0,
  }
end

local function apply(network, inputs)
  return (inputs:reshape { #inputs, 1 } * network.W + network.b):tanh():dot(network.v) + network.c
end

-- The critic's log-likelihood of telling real from generated samples.
local function payoff(generator, critic, real, noise)
  local fake = apply(generator, noise)
  return -(-apply(critic, real)):softplus():mean() - apply(critic, fake):softplus():mean()
end

-- This keeps its slope where the critic is sure, as the payoff does not.
local function non_saturating(generator, critic, _, noise)
  return (-apply(critic, apply(generator, noise))):softplus():mean()
end

local rng = ol.rng(1)
local generator = new_network(rng)
local r = ol.minimax(payoff, generator, new_network(rng), {
  sample = function(stream)
    return truth(stream:normal(BATCH)), stream:normal(BATCH)
  end,
  x_loss = non_saturating,
  x_optimizer = { method = "adam", lr = ol.schedule.cosine(0.003, STEPS), beta1 = 0.5 },
  y_optimizer = { method = "adam", lr = ol.schedule.cosine(0.03, STEPS), beta1 = 0.5 },
  alternate = true,
  max_iter = STEPS,
  seed = 1,
})

local noise = rng:normal(20000)
local real, before, after =
  truth(noise):sort(), apply(generator, noise):sort(), apply(r.x, noise):sort()
print(("%8s %8s %10s"):format("quantile", "data", "generated"))
for _, share in ipairs { 0.05, 0.25, 0.5, 0.75, 0.95 } do
  local rank = math.floor(share * #real)
  print(("%8.2f %8.3f %10.3f"):format(share, real[rank], after[rank]))
end
print(
  ("Wasserstein distance: %.3f before training, %.3f after"):format(
    (before - real):abs():mean(),
    (after - real):abs():mean()
  )
)

if arg[1] then
  local shares = ol.linspace(0, 1, #real)
  ol.plot.lines {
    { x = real, y = shares, label = "data" },
    { x = before, y = shares, label = "before training" },
    { x = after, y = shares, label = "after training" },
    xlabel = "x",
    ylabel = "share of samples below x",
    file = arg[1],
  }
end
