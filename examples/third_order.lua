-- At a monkey saddle the gradient and the Hessian are both 0. That holds cubic regularization, but
-- the third derivative still shows the way down (Anandkumar and Ge, 2016).
--
--   optlua examples/third_order.lua [picture.svg]
local ol = require "optlua"

local problem = ol.problems.monkey_saddle { confined = true }
print(ol.classify(problem, problem.x0))
print(("The least value is %.8f."):format(problem.optimum))

local paths = {}
for _, method in ipairs { "cubic", "third_order" } do
  local r = ol.minimize(problem, problem.x0, { method = method })
  print(("%-12s ends at a %s, of value %.8f"):format(method, r.point.kind, r.value))
  paths[#paths + 1] = r
end

if arg[1] then
  ol.plot.landscape(problem, { x = { -1.2, 1.2 }, y = { -1.2, 1.2 }, paths = paths, file = arg[1] })
end
