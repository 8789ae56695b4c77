-- Prints the microseconds of one iteration of each method through each interface, then those of
-- each curvature call and reader, on a small and a large input.
local ol = require "optlua"

local BUDGET = 0.05 -- seconds for one figure

---Calls `make()` for an action, which does some iterations and returns their number.
local function cell(make)
  local ok, microseconds = pcall(function()
    local action, best, spent = make(), math.huge, 0
    repeat
      local start = ol.clock()
      local count = action() or 1
      local elapsed = ol.clock() - start
      best, spent = math.min(best, elapsed / math.max(count, 1)), spent + elapsed
    until spent > BUDGET
    return best * 1e6
  end)
  -- A method refuses a problem or an interface that it is not for.
  return ok and ("%12.2f"):format(microseconds) or ("%12s"):format "-"
end

local function residuals(x)
  return ol.concat { 10 * (x:slice(2, -1) - x:slice(1, -2) ^ 2), 1 - x }
end

local function problem_for(method, size)
  if ("svrg sarah saga page"):find(method, 1, true) then
    local rng = ol.rng(0)
    return ol.problems.logistic(rng:normal { 20, size }, rng:normal(20):sign(), { l2 = 0.1 })
  end
  return ol.least_squares(residuals)
end

local function options_for(method)
  local takes_lr = pcall(ol.optimizer, { method = method, lr = 1e-4 }) or method == "lua_gd"
  return {
    method = method,
    lr = takes_lr and 1e-4 or nil,
    tol = 0,
    certify = false,
    max_time = BUDGET,
  }
end

local interfaces = {
  function(method, size)
    local problem, options = problem_for(method, size), options_for(method)
    options.max_iter = size < 100 and 1000 or 20
    return function()
      return ol.minimize(problem, ol.full(size, -1), options).iterations
    end
  end,
  function(method, size)
    local problem, options = problem_for(method, size), options_for(method)
    options.max_iter = size < 100 and 1000 or 20
    return function()
      local solver = ol.solver(problem, ol.full(size, -1), options)
      while solver:step() do
      end
      return solver.iteration
    end
  end,
  function(method, size)
    local optimizer, x, g =
      ol.optimizer { method = method, lr = 1e-4 }, ol.ones(size), ol.ones(size)
    return function()
      for _ = 1, 100 do
        optimizer:step(x, g)
      end
      return 100
    end
  end,
}

ol.define_method {
  name = "lua_gd",
  options = { lr = 1e-4 },
  step = function(x, _, oracle, options)
    return x - options.lr * oracle:grad(x)
  end,
}

print(("%-20s%24s%24s%24s"):format("", "minimize", "solver:step", "optimizer:step"))
print(("%-20s"):format "unknowns" .. ("%12s%12s"):format("10", "1e5"):rep(3))
for _, method in ipairs(ol.methods()) do
  io.write(("%-20s"):format(method))
  for _, interface in ipairs(interfaces) do
    for _, size in ipairs { 10, 100000 } do
      io.write(cell(function()
        return interface(method, size)
      end))
    end
  end
  print()
end

local problem = ol.least_squares(residuals)
print(("\n%-20s%12s%12s"):format("unknowns", "10", "1000"))
local analyses = { "classify", "spectrum", "spectral_density", "covariance", "critical_point" }
for _, name in ipairs(analyses) do
  io.write(("%-20s"):format(name))
  for _, size in ipairs { 10, 1000 } do
    io.write(cell(function()
      return function()
        ol[name](problem, ol.full(size, 1.01))
      end
    end))
  end
  print()
end

local base = os.tmpname()
print(("\n%-20s%12s%12s"):format("elements", "100", "1e6"))
for _, suffix in ipairs { ".npy", ".npz", ".csv", ".mtx" } do
  io.write(("%-20s"):format("load " .. suffix))
  for _, side in ipairs { 10, 1000 } do
    local matrix = ol.rng(0):normal { side, side }
    ol.save(base .. suffix, suffix == ".npz" and { matrix = matrix } or matrix)
    io.write(cell(function()
      return function()
        ol.load(base .. suffix)
      end
    end))
    os.remove(base .. suffix)
  end
  print()
end
os.remove(base)
