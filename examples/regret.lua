-- Against linear losses of random sign, AdaGrad's regret grows as the root of the number of steps.
-- No method can do better there, and its theory says that it never does worse.
--
--   optlua examples/regret.lua [picture.svg]
local ol = require "optlua"

local DIM, DIAMETER = 50, 2
local coins = ol.stochastic {
  sample = function(rng)
    return rng:normal(DIM):sign()
  end,
  loss = function(x, signs)
    return x:dot(signs)
  end,
  expected = function(x)
    return 0 * x:sum()
  end,
}

print(("%7s %9s %9s %15s"):format("T", "regret", "bound", "regret/sqrt(T)"))
local horizons, regrets = { 100, 300, 1000, 3000, 10000 }, {}
for i, T in ipairs(horizons) do
  local r = ol.minimize(coins, ol.zeros(DIM), {
    method = "adagrad",
    lr = DIAMETER / math.sqrt(2),
    set = ol.sets.box(-1, 1),
    max_iter = T,
    seed = i,
  })
  regrets[i] = ol.regret(r)
  local bound = DIM * DIAMETER * math.sqrt(2 * T)
  print(("%7d %9.1f %9.1f %15.1f"):format(T, regrets[i], bound, regrets[i] / math.sqrt(T)))
end
local growth = math.log(regrets[#regrets] / regrets[1], horizons[#horizons] / horizons[1])
print(("The regret grows as T^%.2f."):format(growth))

if arg[1] then
  ol.plot.lines {
    { x = horizons, y = regrets, label = "AdaGrad" },
    { x = horizons, y = DIM * DIAMETER * (2 * ol.tensor(horizons)):sqrt(), label = "bound" },
    xlabel = "steps",
    ylabel = "regret",
    logx = true,
    logy = true,
    file = arg[1],
  }
end
