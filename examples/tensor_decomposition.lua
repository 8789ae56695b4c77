-- Noisy gradient descent recovers the components of a fourth-order tensor (Ge et al., 2015), from a
-- start where plain descent fails: all its guesses are the same, and would stay so.
--
--   optlua examples/tensor_decomposition.lua [picture.svg]
local ol = require "optlua"

local dim = 5
local problem = ol.problems.tensor_decomposition { dim = dim, seed = 1 }
local start = ol.outer(ol.ones(dim), problem.x0[1])

local function decaying(t)
  return 0.05 / (1 + math.max(t - 1500, 0) / 10)
end

local curves = { xlabel = "iterations", ylabel = "objective", logy = true, file = arg[1] }
for i, method in ipairs { "gd", "noisy_gd" } do
  local r = ol.minimize(problem, start, { method = method, lr = decaying, max_iter = 2000 })
  print(("%-8s reconstruction error %.1e"):format(method, problem:error(r.x)))
  curves[i] = { x = r.history.iteration, y = r.history.value, label = method }
  if method == "noisy_gd" then
    print "Its guesses times the true components are a signed permutation:"
    for _, row in ipairs(r.x:dot(problem.components:transpose())) do
      print(("%6.2f"):rep(dim):format(table.unpack(row:totable())))
    end
  end
end

if arg[1] then
  ol.plot.lines(curves)
end
