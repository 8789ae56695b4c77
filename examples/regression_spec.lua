-- A regression spec to copy: optlua --busted examples/regression_spec.lua
-- OPTLUA_UPDATE_BASELINES=1 before that command records the baseline again.
local ol = require "optlua"
require "optlua.busted"

local here = debug.getinfo(1, "S").source:match "^@(.*/)" or ""

-- Replace these with your own objective and its start.
local function valley(x)
  return (1 - x[1]) ^ 2 + 10 * (x[2] - x[1] ^ 2) ^ 2
end
local start = { -1, 1 }

describe("the valley", function()
  it("has the gradient that was derived by hand", function()
    local by_hand = ol.problem {
      value = valley,
      grad = function(x)
        local wall = 20 * (x[2] - x[1] ^ 2)
        return { -2 * (1 - x[1]) - 2 * x[1] * wall, wall }
      end,
    }
    assert.gradient_matches(by_hand, { 0.3, -0.7 })
  end)

  it("is solved by the default method", function()
    local result = ol.minimize(valley, start)
    assert.converged(result)
    assert.all_near({ 1, 1 }, result.x, 1e-8)
    assert.local_minimum(valley, result.x)
  end)

  it("draws gradient descent in at the rate that its curvature sets", function()
    local lr, least = 0.01, ol.classify(valley, { 1, 1 }).lambda_min
    local options = { method = "gd", lr = lr, max_iter = 2000, tol = 0, record = 100 }
    local history = ol.minimize(valley, { 0.99, 0.98 }, options).history
    local steps, norms = history.iteration:slice(2, -1), history.grad_norm:slice(2, -1)
    assert.rate(steps, norms, { kind = "linear", expected = 1 - lr * least, tol = 1e-4 })
  end)

  it("takes Adam where it did before", function()
    local result = ol.minimize(valley, start, { method = "adam", lr = 0.02, max_iter = 100 })
    assert.matches_baseline(result, here .. "baselines/valley_adam.lua")
  end)
end)
