-- The lasso's path: as the L1 weight falls, features enter one by one. Each fit starts from the one
-- before, and the features that it leaves out are exactly zero.
--
--   optlua examples/lasso_path.lua [a LIBSVM file [picture.svg]]
local ol = require "optlua"

local function made_up_data()
  local rng = ol.rng(1)
  local A, truth = rng:normal { 200, 50 }, ol.zeros(50)
  truth[3], truth[10], truth[27], truth[41] = 4, -3, 2, 1
  print "Made with weights 4, -3, 2 and 1 on features 3, 10, 27 and 41, and noise."
  return A, A:dot(truth) + 5 + rng:normal(200)
end

local A, b = (arg[1] and ol.load_libsvm or made_up_data)(arg[1])
local problem = ol.problems.linear(A, b, { intercept = true })

-- At and above this weight the intercept alone is best.
local x = problem.x0:copy()
x[#x] = b:mean()
local largest = ol.grad(problem)(x):slice(1, -2):abs():max()

print(("%10s %12s %9s   %s"):format("weight", "error", "features", "entering"))
local active, weights, fits = {}, {}, {}
for step = 1, 12 do
  local weight = largest * 10 ^ (-step / 6)
  x = ol.minimize(problem, x, { prox = ol.prox.l1(weight) }).x
  weights[step], fits[step] = weight, x:slice(1, -2)
  local count, entering = 0, {}
  for j, value in ipairs(x:slice(1, -2)) do
    if value ~= 0 and not active[j] then
      entering[#entering + 1] = j
    end
    active[j] = value ~= 0
    count = count + (active[j] and 1 or 0)
  end
  local listed = table.concat(entering, " ", 1, math.min(#entering, 10))
  local more = #entering > 10 and " ..." or ""
  print(("%10.4g %12.6g %9d   %s%s"):format(weight, 2 * problem(x), count, listed, more))
end

if arg[2] then
  local curves = {}
  for _, path in ipairs(ol.stack(fits):transpose()) do
    curves[#curves + 1] = path:norm() > 0 and { x = weights, y = path } or nil
  end
  ol.plot.lines(
    curves,
    { xlabel = "L1 weight", ylabel = "coefficient", logx = true, file = arg[2] }
  )
end
