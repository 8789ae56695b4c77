-- Near a badly conditioned saddle, Newton's method is drawn in, gradient descent and damped Newton
-- crawl away, and saddle-free Newton leaves at once.
--
--   optlua examples/saddle_free_newton.lua [picture.svg]
local ol = require "optlua"

-- A saddle at the origin, with curvatures 10 and -0.02, between minima of -0.005 at y = ±1.
local function f(x)
  return 5 * x[1] ^ 2 - 0.01 * x[2] ^ 2 + 0.005 * x[2] ^ 4
end

local contenders = {
  { "Newton", { method = "newton" } },
  { "gradient descent", { method = "gd", lr = 0.1 } },
  { "damped Newton", { method = "newton", damping = 1 } },
  { "saddle-free Newton", { method = "saddle_free" } },
}

local curves =
  { xlabel = "iterations", ylabel = "f", yrange = { -0.0055, 0.001 }, logx = true, file = arg[1] }
print(("%-20s %10s %10s  %s"):format("method", "iterations", "value", "ends at"))
for _, contender in ipairs(contenders) do
  local name, options = table.unpack(contender)
  options.tol = 1e-9
  options.max_iter = 100000
  local r = ol.minimize(f, { 1, 0.01 }, options)
  print(("%-20s %10d %10.6f  %s"):format(name, r.iterations, r.value, r.point.kind))
  curves[#curves + 1] = { x = r.history.iteration, y = r.history.value, label = name }
end

if arg[1] then
  ol.plot.lines(curves)
end
