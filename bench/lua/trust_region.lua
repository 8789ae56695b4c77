local bench = require "common"
local ol = require "optlua"

local d = bench.inputs "trust_region"

local function misfit(U)
  return ((U:dot(U:transpose()) - d.M) ^ 2):sum() / 4
end

bench.time(function()
  return ol.minimize(
    misfit,
    d.x0,
    { method = "trust_region", subproblem = "exact", tol = 1e-5, certify = false }
  ).value
end)
