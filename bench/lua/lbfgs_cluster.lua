local bench = require "common"
local ol = require "optlua"

local d = bench.inputs "lbfgs_cluster"
local rest = d.rest:totable()

local function energy(x)
  local total = 0
  for i = 1, #rest do
    for j = i + 1, #rest do
      local squared = 0
      for k = -2, 0 do
        squared = squared + (x[3 * i + k] - x[3 * j + k]) ^ 2
      end
      total = total + (1 - math.exp(rest[i][j] - math.sqrt(squared))) ^ 2
    end
  end
  return total
end

bench.time(function()
  local least = math.huge
  for i = 1, #d.starts do
    least = math.min(
      least,
      ol.minimize(energy, d.starts[i], { method = "lbfgs", tol = 1e-5, certify = false }).value
    )
  end
  return least
end)
