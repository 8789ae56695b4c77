-- A method of your own gets the driver's batches, budgets, counters and history. This one is
-- loopless SVRG (Kovalev, Horvath and Richtarik, 2020), which moves its anchor at random.
--
--   optlua examples/own_method.lua [a LIBSVM file with two labels [picture.svg]]
local ol = require "optlua"

ol.define_method {
  name = "loopless_svrg",
  options = { lr = 0.1, batch = 16 },
  stochastic = true,
  init = function(x, oracle)
    return { anchor = x, mean = oracle:grad(x) }
  end,
  step = function(x, state, oracle, options)
    local rows = oracle:sample()
    local estimate = oracle:grad(x, rows) - oracle:grad(state.anchor, rows) + state.mean
    if oracle.rng:uniform() < #rows / oracle.n then
      state.anchor, state.mean = x, oracle:grad(x)
    end
    return x - options.lr * estimate
  end,
}

local function made_up_data()
  local rng = ol.rng(1)
  local A = rng:normal { 2000, 20 }
  return A, (A:dot(rng:normal(20)) + 3 * rng:normal(2000)):sign()
end

local A, b = (arg[1] and ol.load_libsvm or made_up_data)(arg[1])
local problem = ol.problems.logistic(A, b, { l2 = 1e-3 })
local best = ol.minimize(problem, problem.x0).value
local constants = problem:constants()
local lr = 0.5 / (constants.L + constants.L_max / 16)

print(("%-15s %10s %10s %8s"):format("method", "f - f*", "gradient", "epochs"))
for _, method in ipairs { "sgd", "svrg", "loopless_svrg" } do
  local options = { method = method, lr = lr, batch = 16, epochs = 100, tol = 1e-7 }
  local r = ol.minimize(problem, problem.x0, options)
  print(
    ("%-15s %10.1e %10.1e %8.0f"):format(method, r.value - best, r.grad_norm, r.evals.samples / #b)
  )
end

if arg[2] then
  local common = { lr = lr, batch = 16, epochs = 100, tol = 1e-7, seeds = 5 }
  ol.compare(problem, problem.x0, { "sgd", "svrg", "loopless_svrg" }, common):plot { file = arg[2] }
end
