local ol = require "optlua"
local sums = require "spec.support.sums"

local with = sums.with

describe("the theory", function()
  local rows, signs = sums.classification(100, 4)
  local problem = ol.problems.logistic(rows, signs, { l2 = 0.1 })
  local best = ol.minimize(problem, problem.x0).value

  local function mean_gap(lr, epochs)
    local total = 0
    for seed = 1, 12 do
      local options =
        { method = "sgd", lr = lr, epochs = epochs, seed = seed, sampling = "uniform" }
      total = total + ol.minimize(problem, problem.x0, options).value - best
    end
    return total / 12
  end

  it("constant-step SGD stalls at a floor that is proportional to its step", function()
    local floor = mean_gap(0.1, 10)
    assert.near(0, math.log(mean_gap(0.1, 160) / floor), 0.7)
    assert.near(math.log(10), math.log(floor / mean_gap(0.01, 160)), 0.8)
  end)

  it("a decaying step has no floor", function()
    local decaying = ol.schedule.inverse(10)
    assert.is_true(mean_gap(decaying, 160) < mean_gap(decaying, 10) / 6)
  end)

  -- After two steps that are the same for all, the third draws one of two rows.
  local function third_estimates(method)
    local two = ol.problems.linear({ { 1 }, { 3 } }, { 1, -1 })
    local by_point = {}
    for seed = 1, 40 do
      local s = ol.solver(two, { 1 }, { method = method, lr = 0.05, inner = 10, seed = seed })
      s:step(2)
      local x = s.x[1]
      s:step()
      by_point[x] = by_point[x] or {}
      by_point[x][s.estimate[1]] = true
    end
    local x, estimates = next(by_point)
    local first = next(estimates)
    return (first + next(estimates, first)) / 2 - (5 * x + 1)
  end

  it("SVRG's estimate is unbiased given the iterate, and SARAH's is not", function()
    assert.near(0, third_estimates "svrg", 1e-14)
    assert.near(4 * 0.3, math.abs(third_estimates "sarah"), 1e-14)
  end)

  it("SVRG and SARAH converge linearly, within their bounds", function()
    local constants = problem:constants()
    local L, kappa = constants.L_max, constants.L_max / constants.mu
    for method, case in pairs {
      svrg = { lr = 0.1 / L, inner = math.ceil(50 * kappa), factor = 1 / 2 },
      sarah = { lr = 0.5 / L, inner = math.ceil(4.5 * kappa), factor = 7 / 9 },
    } do
      local options = { method = method, lr = case.lr, inner = case.inner, snapshot = "random" }
      local norms = ol.minimize(
        problem,
        problem.x0,
        with(options, { max_iter = 8 * case.inner, tol = 0 })
      ).history.grad_norm
      assert.is_true((norms[8] / norms[1]) ^ 2 < case.factor ^ 7, method)
    end
  end)
end)
