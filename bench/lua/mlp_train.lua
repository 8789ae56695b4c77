local bench = require "common"
local ol = require "optlua"

local d = bench.inputs "mlp_train"
bench.time(function()
  local problem, x0 = bench.network(d)
  local solver =
    ol.solver(problem, x0, { method = "adam", lr = 1e-3, batch = 128, max_iter = 1000, tol = 0 })
  solver:step(1000)
  return problem(solver.x)
end)
