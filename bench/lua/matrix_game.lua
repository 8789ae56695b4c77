local bench = require "common"
local ol = require "optlua"

local A = bench.inputs("matrix_game").A
bench.time(function()
  local r = ol.matrix_game(A, { tol = 1e-6 })
  assert(
    r.x:min() >= 0 and r.y:min() >= 0 and math.abs(r.x:sum() - 1) + math.abs(r.y:sum() - 1) < 1e-9
  )
  return r.x:dot(A):max() - A:dot(r.y):min()
end)
