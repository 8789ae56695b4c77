-- At the edge of what the arithmetic resolves, a run reaches the minimum or says that it did not.
local ol = require "optlua"
require "optlua.busted"

local function rosenbrock(x)
  return 100 * (x[2] - x[1] ^ 2) ^ 2 + (1 - x[1]) ^ 2
end

local function shifted(f, shift)
  return function(x)
    return f { x[1] - shift, x[2] - shift }
  end
end

local function forms(f)
  return { f, ol.problem { value = f, grad = ol.grad(f) }, ol.problem { value = f } }
end

local function assert_truthful(r, minimizer, tolerance)
  if r.converged then
    assert.all_near(minimizer, r.x, tolerance)
  else
    assert.is_true(r.status == "stalled" or r.status == "budget", r.message)
  end
end

for _, method in ipairs { "auto", "lbfgs", "newton", "trust_region", "cubic", "agd" } do
  describe(method, function()
    local options = { method = method, max_iter = 1500 }

    it("claims no minimum that a shift of x hides", function()
      for _, shift in ipairs { 1e8, 1e11, 1e13, 1e15 } do
        for _, problem in ipairs(forms(shifted(rosenbrock, shift))) do
          local r = ol.minimize(problem, { shift - 1.2, shift + 1 }, options)
          assert_truthful(r, { shift + 1, shift + 1 }, 1e-3)
        end
      end
    end)

    it("claims no minimum that an offset hides from differences", function()
      for _, offset in ipairs { 1e8, 1e11, -1e13, 1e16, 1e30 } do
        local problem = ol.problem {
          value = function(x)
            return rosenbrock(x) + offset
          end,
        }
        for _, tol in ipairs { false, 1e-6 } do
          local given = { method = method, max_iter = 300, tol = tol or nil }
          assert_truthful(ol.minimize(problem, { -1.2, 1 }, given), { 1, 1 }, 1e-3)
        end
      end
    end)

    it("claims no minimum on the floor of a valley that it cannot follow", function()
      for _, start in ipairs { 1e6, 1e8, 1e10, 1e12 } do
        assert_truthful(ol.minimize(rosenbrock, { start, start }, options), { 1, 1 }, 1e-6)
      end
      local r = ol.minimize(function(x)
        return 1e15 * (x[1] - 1.1 * x[2]) ^ 2 + (x[1] + x[2] - 2.1) ^ 2
      end, { 3, -7 }, options)
      assert_truthful(r, { 1.1, 1 }, 0.03)
    end)

    it("accepts its own answer as a start, also far from the origin", function()
      local function tilted(x)
        return (x[1] ^ 2 - 2) ^ 2 + (x[2] - x[1] / 3) ^ 2 + x[1] / 7
      end
      local function ring(x)
        return (x[1] ^ 2 + x[2] ^ 2 - 2) ^ 2
      end
      for _, f in ipairs { tilted, ring } do
        for _, shift in ipairs { 0, 1e6 } do
          local given = { method = method }
          local first = ol.minimize(shifted(f, shift), { shift + 1.3, shift + 0.4 }, given)
          assert.converged(first)
          assert.converged(ol.minimize(shifted(f, shift), first.x, given))
        end
      end
    end)
  end)
end

describe("a start at the solution", function()
  for _, method in ipairs { "lbfgs", "newton", "gd", "agd" } do
    it("is accepted soon by " .. method, function()
      for seed = 1, 20 do
        local rng = ol.rng(seed)
        local A, b = rng:normal { 20, 5 }, rng:normal(20)
        local function misfit(x)
          return ((A:dot(x) - b) ^ 2):sum()
        end
        local start = ol.minimize(misfit, ol.zeros(5)).x
        assert.converged(ol.minimize(misfit, start, { method = method, max_iter = 200 }))
      end
    end)
  end
end)

describe("a feature with a huge mean", function()
  it("does not let its weight, which starts at 0, excuse the other slopes", function()
    local A, b = require("spec.support.sums").classification(300, 6, 1, 2)
    local centered = ol.problems.logistic(A, b, { intercept = true })
    local least = ol.minimize(centered).value
    for _, mean in ipairs { 1e6, 1e7, 1e8, 1e9 } do
      local shift = ol.tensor { 0, 0, mean, 0, 0, 0 }
      local problem = ol.problems.logistic(A + shift, b, { intercept = true })
      local r = ol.minimize(problem, nil, { method = "lbfgs", certify = false })
      local other_slopes = ol.grad(problem)(r.x):take { 1, 2, 4, 5, 6 }
      assert.is_true(not r.converged or other_slopes:norm() < 1e-6, mean)
      -- Only the certificate sees the valley between that weight and the intercept.
      r = ol.minimize(problem, nil, { method = "lbfgs" })
      assert.is_true(not r.converged or r.value < least + 1e-6, mean)
    end
  end)
end)

describe("a stall at the edge of resolution", function()
  it("names its cure", function()
    local r = ol.minimize(shifted(rosenbrock, 1e15), { 1e15 - 1.2, 1e15 + 1 })
    assert.same({ "stalled", "resolution" }, { r.status, r.reason })
    assert.matches("measure x from a point near the start", r.message)
    assert.is_nil(r.point)
    local problem = ol.problem {
      value = function(x)
        return rosenbrock(x) + 1e16
      end,
    }
    assert.matches("leave out its constant part", ol.minimize(problem, { -1.2, 1 }).message)
  end)

  it("is not what an unused unknown of a black box causes", function()
    local problem = ol.problem {
      value = function(x)
        return (x[1] - 2) ^ 2 + 100
      end,
    }
    assert.converged(ol.minimize(problem, { 0, 5 }))
  end)

  it("is not what a plane of zeros causes", function()
    for n = 2, 9 do
      for total = 1, 9 do
        local function misfit(x)
          return (x:sum() - total) ^ 2
        end
        for _, method in ipairs { "gd", "agd", "saddle_free" } do
          assert.converged(ol.minimize(misfit, ol.zeros(n), { method = method }))
        end
      end
    end
  end)

  it("is not what a start at a kink causes", function()
    local function ridge(x)
      return math.abs(x[2] - x[1] ^ 2) + math.abs(x[1] - 1 / 3)
    end
    assert.converged(ol.minimize(ridge, ol.minimize(ridge, { -1.2, 1 }).x))
  end)
end)

describe("ol.classify", function()
  it("sees the slope of a valley whose curvature is lost in rounding", function()
    local c = ol.classify(rosenbrock, { 1e8 + 0.1, (1e8 + 0.1) ^ 2 })
    assert.equal("nonstationary", c.kind)
    assert.is_true(c.direction[2] < -0.99)
  end)
end)
