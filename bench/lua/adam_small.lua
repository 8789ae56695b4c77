local bench = require "common"
local ol = require "optlua"

local d = bench.inputs "adam_small"
bench.time(function()
  return ol.minimize(
    bench.rosenbrock,
    d.x0,
    { method = "adam", lr = 1e-5, max_iter = 100000, tol = 0 }
  ).value
end)
