local bench = require "common"
local ol = require "optlua"

local d = bench.inputs "svrg_custom"
local n = #d.b

local function loss(x, A, b)
  return (-b * A:dot(x)):softplus()
end

bench.time(function()
  local problem = ol.finite_sum { data = { d.A, d.b }, loss = loss, l2 = 1e-4 }
  return ol.minimize(
    problem,
    ol.zeros(50),
    { method = "svrg", lr = 0.1, inner = n, max_iter = 20 * n, tol = 0 }
  ).value
end)
