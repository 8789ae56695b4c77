-- Measures the textbook's table of complexities: the sample gradients that GD, SGD, SVRG and SARAH
-- need to reach an error eps, each with a step of the order that its theorem asks for. It varies
-- eps, the rows n and the condition number kappa one at a time, and fits the cost's exponent in
-- each. The same fit to the bound stands beside it.
--
--   optlua examples/rates.lua [picture.svg]
local ol = require "optlua"

local DIMENSION, SEEDS = 24, 8
local log, sqrt = math.log, math.sqrt

-- Curvatures that are even on a log scale: at every time, some direction is just being resolved.
-- That makes the bounds nearly tight, where a well-conditioned problem would converge linearly.
local curvatures = 10 ^ ol.linspace(0, -6, DIMENSION)
local L_ROW = curvatures:sum()

-- Each row comes twice, with opposite noise, so that the solution does not change with n.
local function regression(n, solution, loss, l2)
  local half = ol.rng(1):normal({ n // 2, DIMENSION }):sign() * curvatures:sqrt()
  local A, clean = ol.concat { half, half }, half:dot(solution)
  local b = ol.concat { clean + 1, clean - 1 }
  return ol.linear_model { A = A, b = b, loss = loss, l2 = l2 }
end

local function squared(z, b)
  return (z - b) ^ 2 / 2
end

local function convex(n, l2)
  local problem = regression(n, ol.ones(DIMENSION), squared, l2)
  local least = ol.minimize(problem, problem.x0).value
  return problem, function(r)
    return r.value - least
  end
end

-- Each regime has the values of eps, n and kappa to try, of which the second is held while another
-- varies. Each method has its bound as text and as a function, and its options.
local regimes = {
  {
    title = "Strongly convex, to f - f* <= eps",
    eps = { 1e-2, 3e-3, 1e-3, 3e-4 },
    n = { 400, 800, 1600 },
    kappa = { 25, 50, 100 },
    make = function(at)
      return convex(at.n, L_ROW / at.kappa)
    end,
    {
      "GD",
      "n kappa log(1/eps)",
      function(at)
        return at.n * at.kappa * log(1 / at.eps), { method = "gd", lr = 1 / L_ROW }
      end,
    },
    {
      "SGD",
      "1/eps",
      function(at)
        return 1 / at.eps,
          {
            method = "sgd",
            sampling = "uniform",
            lr = function(t)
              return at.kappa / L_ROW / (t + at.kappa)
            end,
          }
      end,
    },
    {
      "SVRG",
      "(n + kappa) log(1/eps)",
      function(at)
        return (at.n + at.kappa) * log(1 / at.eps),
          { method = "svrg", lr = 0.1 / L_ROW, inner = 5 * at.kappa }
      end,
    },
    {
      "SARAH",
      "(n + kappa) log(1/eps)",
      function(at)
        return (at.n + at.kappa) * log(1 / at.eps),
          { method = "sarah", lr = 0.5 / L_ROW, inner = 4 * at.kappa }
      end,
    },
  },
  {
    title = "Convex, to f - f* <= eps",
    eps = { 8e-3, 4e-3, 2e-3, 1e-3 },
    n = { 400, 800, 1600 },
    make = function(at)
      return convex(at.n, 0)
    end,
    {
      "GD",
      "n/eps",
      function(at)
        return at.n / at.eps, { method = "gd", lr = 1 / L_ROW }
      end,
    },
    {
      "SGD",
      "1/eps^2",
      function(at)
        return at.eps ^ -2,
          { method = "sgd", sampling = "uniform", lr = ol.schedule.inverse_sqrt(1 / L_ROW) }
      end,
    },
    {
      "SVRG",
      "n + sqrt(n)/eps",
      function(at)
        return at.n + sqrt(at.n) / at.eps, { method = "svrg", lr = 1 / (L_ROW * sqrt(at.n)) }
      end,
    },
    {
      "SARAH",
      "(n + 1/eps) log(1/eps)",
      function(at)
        return (at.n + 1 / at.eps) * log(1 / at.eps), { method = "sarah", lr = 0.5 / L_ROW }
      end,
    },
  },
  {
    title = "Non-convex, to |gradient| <= eps",
    eps = { 0.08, 0.057, 0.04, 0.028 },
    n = { 400, 800, 1600 },
    make = function(at)
      local function wavy(z, b)
        return (squared(z, b) - 1.5 * (z - b):cos()) / 2.5
      end
      return regression(at.n, curvatures ^ -0.5, wavy),
        function(r)
          return r.grad_norm
        end
    end,
    {
      "GD",
      "n/eps^2",
      function(at)
        return at.n / at.eps ^ 2, { method = "gd", lr = 1 / L_ROW }
      end,
    },
    {
      "SGD",
      "1/eps^4",
      function(at)
        return at.eps ^ -4,
          { method = "sgd", sampling = "uniform", lr = ol.schedule.inverse_sqrt(1 / L_ROW) }
      end,
    },
    {
      "SVRG",
      "n + n^(2/3)/eps^2",
      function(at)
        local batch = math.floor(at.n ^ (2 / 3))
        return at.n + batch / at.eps ^ 2, { method = "svrg", lr = 1 / (3 * L_ROW), batch = batch }
      end,
    },
    {
      "SARAH",
      "n + sqrt(n)/eps^2",
      function(at)
        local lr = 2 / (L_ROW * (1 + sqrt(1 + 4 * at.n)))
        return at.n + sqrt(at.n) / at.eps ^ 2, { method = "sarah", lr = lr }
      end,
    },
  },
}

-- The sample gradients after which the error, averaged over seeds, is first within eps.
local function cost(regime, at, options)
  local problem, error_of = regime.make(at)
  local solvers = {}
  for seed = 1, options.method == "gd" and 1 or SEEDS do
    options.seed, options.tol, options.max_iter = seed, 0, 1e7
    solvers[seed] = ol.solver(problem, problem.x0, options)
  end
  while true do
    local total, samples = 0, 0
    for _, s in ipairs(solvers) do
      assert(s:step(1 + s.iteration // 20), "a run ended before it reached eps")
      local r = s:result()
      total, samples = total + error_of(r), r.evals.samples
    end
    if total / #solvers <= at.eps then
      return samples
    end
  end
end

-- The exponents of the measured cost and of the bound in one variable.
local function exponents(regime, describe, varied)
  local values, costs, bounds = {}, {}, {}
  for i, value in ipairs(regime[varied]) do
    local at = { eps = regime.eps[2], n = regime.n[2], kappa = regime.kappa and regime.kappa[2] }
    at[varied] = value
    local bound, options = describe(at)
    values[i], costs[i], bounds[i] =
      varied == "eps" and 1 / value or value, cost(regime, at, options), bound
  end
  return ol.rate(values, costs, "power"), (ol.rate(values, bounds, "power"))
end

print "Exponents of the cost, as measured (and of the bound over the same range)."
print "These are upper bounds, for the worst problem, so a measurement may beat one. They leave out"
print "constants, which weigh the terms of a sum, and which for SGD hold kappa."
local points = {}
for i, regime in ipairs(regimes) do
  points[i] = { x = {}, y = {}, label = regime.title:match "[^,]*" }
  print("\n" .. regime.title)
  print(
    ("  %-6s %-24s %-14s%-14s%s"):format(
      "",
      "bound",
      "in 1/eps",
      "in n",
      regime.kappa and "in kappa" or ""
    )
  )
  for _, row in ipairs(regime) do
    local cells, beaten = {}, {}
    for _, varied in ipairs { "eps", "n", regime.kappa and "kappa" } do
      local measured, bound = exponents(regime, row[3], varied)
      cells[#cells + 1] = ("%5.2f (%4.2f)  "):format(measured, math.abs(bound))
      table.insert(points[i].x, bound)
      table.insert(points[i].y, measured)
      if measured < bound - 0.2 then
        beaten[#beaten + 1] = varied
      end
    end
    local remark = #beaten > 0 and "beats the bound in " .. table.concat(beaten, " and ") or ""
    print(("  %-6s %-23s %s%s"):format(row[1], row[2], table.concat(cells), remark))
  end
end

if arg[1] then
  ol.plot.scatter(
    points,
    { xlabel = "exponent of the bound", ylabel = "measured exponent", file = arg[1] }
  )
end
