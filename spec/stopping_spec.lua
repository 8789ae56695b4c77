local ol = require "optlua"
local support = require "spec.support"
require "optlua.busted"

local function rosenbrock(x)
  return 100 * (x[2] - x[1] ^ 2) ^ 2 + (1 - x[1]) ^ 2
end

local function double_well(x)
  return x[1] ^ 2 + (x[2] ^ 2 - 1) ^ 2
end

local function is_finite(v)
  return v - v == 0
end

local searching = { "gd", "agd", "lbfgs" }

describe("every method", function()
  local function bowl(x)
    return ol.tensor { x[1] - 1, 2 * (x[2] + 0.5) }
  end

  for _, method in ipairs(support.built_in_methods()) do
    -- Only least squares suits them all.
    local function run(residuals, options)
      options.method = method
      local problem = ol.least_squares(residuals)
      return ol.minimize(problem, { 3, -2 }, options), problem
    end

    describe(method, function()
      it("reports the value and the gradient of the point that it returns", function()
        local r, problem = run(bowl, { max_iter = 3 })
        assert.near(problem(r.x), r.value, 1e-12)
        assert.near(math.sqrt((r.x[1] - 1) ^ 2 + 16 * (r.x[2] + 0.5) ^ 2), r.grad_norm, 1e-12)
        assert.is_true(r.iterations <= 3)
      end)

      it("calls a value that is NaN or infinite nonfinite", function()
        for _, bad in ipairs { 0 / 0, math.huge } do
          local r = run(function(x)
            return bowl(x) + bad
          end, {})
          assert.equal("nonfinite", r.status)
          assert.is_false(r.converged)
          assert.all_near({ 3, -2 }, r.x, 0)
        end
      end)

      it("calls a finite value with a NaN gradient nonfinite", function()
        local r = run(function(x)
          return bowl(x) + ol.sqrt(x[1] * x[1] - 9) - ol.sqrt(2 * x[1] - 6)
        end, {})
        assert.equal("nonfinite", r.status)
      end)

      it("names a misspelt option", function()
        assert.error_matches(function()
          run(bowl, { max_itr = 1 })
        end, "unknown option 'max_itr'; did you mean 'max_iter'")
      end)

      it("takes no step on a budget of 0", function()
        local r = run(bowl, { max_iter = 0 })
        assert.same({ "budget", 0, 6.5 }, { r.status, r.iterations, r.value })
      end)
    end)
  end
end)

describe("a textbook method", function()
  for _, method in ipairs(searching) do
    it(method .. " ends at a saddle and says so", function()
      for _, start in ipairs { { 0, 0 }, { 1, 0 } } do
        local r = ol.minimize(double_well, start, { method = method })
        assert.all_near({ 0, 0 }, r.x, 1e-12)
        assert.equal("saddle", r.point.kind)
        assert.matches("saddle, not a minimum", tostring(r))
      end
    end)

    it(method .. " steps back from the edge of the domain", function()
      for _, start in ipairs { 3, 0.01, 500 } do
        local r = ol.minimize(function(x)
          return x - math.log(x)
        end, start, { method = method })
        assert.converged(r)
        assert.near(1, r.x, 1e-9)
      end
    end)

    it(method .. " calls a linear function unbounded", function()
      local r = ol.minimize(function(x)
        return x
      end, 0, { method = method })
      assert.equal("unbounded", r.status)
      assert.is_true(is_finite(r.x) and r.value == r.x)
    end)

    it(method .. " keeps x finite on a tiny objective with tol = 0", function()
      local r = ol.minimize(function(x)
        return 1e-170 * (x[1] ^ 2 + 3 * x[2] ^ 2)
      end, { 1, 1 }, { method = method, tol = 0, max_iter = 300 })
      assert.all_near({ 0, 0 }, r.x, 1e-6)
    end)

    it(method .. " does not take a steep start for a small gradient later", function()
      local r = ol.minimize(function(x)
        return math.exp(x) - 2 * x
      end, 60, { method = method })
      assert.converged(r)
      assert.near(math.log(2), r.x, 1e-9)
    end)
  end

  for _, method in ipairs { "gd", "lbfgs" } do
    it(method .. " never rises, on any budget", function()
      local before = 24.2
      for budget = 1, 30 do
        local r = ol.minimize(rosenbrock, { -1.2, 1 }, { method = method, max_iter = budget })
        assert.near(rosenbrock(r.x), r.value, 1e-14)
        assert.is_true(r.value <= before)
        before = r.value
      end
    end)

    it(method .. " ends alike whatever the scale or the offset", function()
      local cases = { { 1, 0 }, { 1e-12, 0 }, { 1e12, 0 }, { 1, 5 }, { 1, -5 }, { 1, 1e9 } }
      for _, case in ipairs(cases) do
        local r = ol.minimize(function(x)
          return case[1] * rosenbrock(x) + case[2]
        end, { -1.2, 1 }, { method = method })
        assert.converged(r)
        assert.all_near({ 1, 1 }, r.x, 1e-9)
      end
    end)

    it(method .. " claims no success at a kink, unless the gradient is 0", function()
      local least = math.huge
      local problem = ol.problem {
        value = function(x)
          least = math.min(least, math.abs(x))
          return math.abs(x)
        end,
        grad = ol.sign,
      }
      local r = ol.minimize(problem, 0.7, { method = method })
      assert.is_true(r.value < 1e-12 and r.value == math.abs(r.x))
      assert.near(least, r.value, 1e-30)
      assert.equal(r.x == 0 and "converged" or "stalled", r.status)
    end)

    it(method .. " stalls on a wrong gradient", function()
      local problem = ol.problem {
        value = function(x)
          return x ^ 2
        end,
        grad = function(x)
          return -2 * x
        end,
      }
      local r = ol.minimize(problem, 1, { method = method })
      assert.equal("stalled", r.status)
      assert.near(1, r.value, 1e-9)
    end)
  end
end)

describe("the default tolerance", function()
  it("resolves an unknown whose gradient is far below another's rounding", function()
    local r = ol.minimize(function(x)
      return 1e8 * (x[1] - 0.1) ^ 2 + 1e-8 * (x[2] - 3) ^ 2
    end, { 1, 1 }, { method = "lbfgs" })
    assert.converged(r)
    assert.all_near({ 0.1, 3 }, r.x, 1e-9)
  end)

  it("is not misled by a tiny unknown with a huge effect", function()
    local t = ol.linspace(50, 125, 16)
    local y = 0.0056 * ol.exp(6181 / (t + 345))
    for _, start in ipairs { { 2, 4e5, 25000 }, { 1, 3e5, 9000 }, { 0.02, 4000, 250 } } do
      local r = ol.minimize(function(b)
        return ((b[1] * ol.exp(b[2] / (t + b[3])) - y) ^ 2):sum()
      end, start, { method = "lbfgs", max_iter = 5000 })
      assert.equal(r.value < 1e-12, r.converged)
    end
  end)

  it("finds the digits of an unknown that ends far below its start", function()
    local r = ol.minimize(function(x)
      return (1e12 * x - 1) ^ 2
    end, 1, { method = "gd", lr = 1e-25 })
    assert.converged(r)
    assert.near(1, 1e12 * r.x, 1e-10)
  end)

  it("sees through a value that cancels", function()
    local r = ol.minimize(function(x)
      return x[1] * x[1] - 2.2 * x[1] + 1.21 + 30 * (x[2] * x[2] - 0.6 * x[2] + 0.09)
    end, { 3, 1 }, { method = "gd" })
    assert.converged(r)
    assert.all_near({ 1.1, 0.3 }, r.x, 1e-10)
  end)

  it("accepts a start that is the solution already", function()
    local function f(x)
      return rosenbrock(x) + x[1]
    end
    local first = ol.minimize(f, { -1.2, 1 }, { method = "lbfgs" })
    local again = ol.minimize(f, first.x, { method = "lbfgs" })
    assert.converged(again)
    assert.all_near({ 0.5, 0.25 }, again.x, 1e-12)
  end)

  it("follows the type of the unknowns", function()
    local r = ol.minimize(function(x)
      return (x:exp() - 3 * x):sum()
    end, ol.zeros(5, "float32"), { method = "lbfgs" })
    assert.converged(r)
    assert.equal("float32", r.x:dtype())
    assert.all_near(ol.full(5, math.log(3)), r.x, 1e-5)
  end)
end)

describe("goals and budgets", function()
  local function square(x)
    return x ^ 2
  end

  it("stop at the first iterate within tol", function()
    local r = ol.minimize(square, 1, { method = "gd", lr = 0.25, tol = 2 ^ -9 })
    assert.same({ "gradient", 10, 2 ^ -10 }, { r.reason, r.iterations, r.x })
  end)

  it("stop at a target", function()
    local r = ol.minimize(square, 1, { method = "gd", lr = 0.25, target = 0.02 })
    assert.same({ "converged", "target", 3 }, { r.status, r.reason, r.iterations })
    assert.equal("nonstationary", r.point.kind)
  end)

  it("run a fixed step's whole budget with tol = 0", function()
    local r = ol.minimize(square, 0, { method = "adam", max_iter = 70, tol = 0 })
    assert.same({ "budget", "max_iter", 70 }, { r.status, r.reason, r.iterations })
  end)

  it("do not call a tol below rounding met", function()
    local r = ol.minimize(function(x)
      return (x ^ 2 - 2) ^ 2
    end, 1, { method = "lbfgs", tol = 1e-30 })
    assert.equal("stalled", r.status)
    assert.near(math.sqrt(2), r.x, 1e-15)
  end)

  it("name the default budget", function()
    local r = ol.minimize(square, 1, { method = "sgd", lr = 1e-9 })
    assert.matches("default budget of max_iter = " .. r.iterations, r.message)
  end)

  it("count a whole gradient as an epoch", function()
    local r = ol.minimize(square, 1, { method = "gd", lr = 0.1, epochs = 5 })
    assert.same({ "epochs", 5 }, { r.reason, r.iterations })
  end)

  it("end on time", function()
    local r = ol.minimize(square, 1, { method = "sgd", lr = 1e-12, max_time = 0.01 })
    assert.equal("max_time", r.reason)
  end)

  it("return the last finite point of a run that diverges", function()
    local r = ol.minimize(square, 1, { method = "gd", lr = 10 })
    assert.equal("nonfinite", r.status)
    assert.is_true(is_finite(r.value) and r.value == r.x ^ 2 and r.value > 1e300)
    assert.matches("smaller lr", r.message)
  end)

  it("name the operation and the line of a NaN", function()
    local r = ol.minimize(function(x)
      return x - math.log(x)
    end, 3, { method = "gd", lr = 10 })
    assert.same({ "nonfinite", 3 }, { r.status, r.x })
    assert.matches("log", r.message)
    assert.matches("stopping_spec.lua:%d+", r.message)
  end)
end)

describe("a run", function()
  it("calls f = x unbounded, also with steps that never grow", function()
    for _, method in ipairs { "sgd", "adam", "adagrad", "rmsprop" } do
      local r = ol.minimize(function(x)
        return x
      end, 1, { method = method })
      assert.same({ "unbounded", r.x }, { r.status, r.value })
    end
  end)

  it("does not call a slow descent to a far minimum unbounded", function()
    local r = ol.minimize(function(x)
      return math.sqrt(1 + (x - 1e30) ^ 2) - 1e30 + x / 1e3
    end, 1, { method = "sgd" })
    assert.equal("budget", r.status)
  end)

  it("does not call a well unbounded when it starts far out on its rim", function()
    local r = ol.minimize(function(x)
      return -math.exp(-(x[1] - 3) ^ 2 - (x[2] + 4) ^ 2)
    end, { -8, 8 })
    assert.converged(r)
    assert.all_near({ 3, -4 }, r.x, 1e-12)
  end)

  it("stops at rounding after a start at a saddle, long before underflow", function()
    local r = ol.minimize(double_well, { 0, 0 }, { method = "perturbed_gd", lr = 0.1 })
    assert.converged(r)
    local curvatures = ol.linspace(1, 2, 20000)
    curvatures[7] = -1
    r = ol.minimize(function(x)
      return (curvatures * x ^ 2 / 2 + x ^ 4 / 4):sum()
    end, ol.zeros(20000))
    assert.near(-0.25, r.value, 1e-15)
    assert.is_true(r.iterations < 40)
  end)

  it("passes saddles on its way to a target, until the step stands still", function()
    local function descend(dim)
      local octopus = ol.problems.octopus { dim = dim }
      local options = { method = "gd", lr = 1 / (4 * math.exp(1)), target = octopus.optimum + 0.1 }
      return ol.minimize(octopus, ol.ones(dim), options)
    end
    local passed, stuck = descend(4), descend(5)
    assert.same({ "target", 1375 }, { passed.reason, passed.iterations })
    assert.same({ "precision", "saddle" }, { stuck.reason, stuck.point.kind })
  end)
end)

describe("a black box far from the origin", function()
  local function bell(x)
    return -math.exp(-x[1] ^ 2 - x[2] ^ 2)
  end

  local function cup(x)
    return ol.cosh(x):sum()
  end

  for name, case in pairs { valley = { rosenbrock, 1 }, well = { bell, 0 }, cup = { cup, 0 } } do
    it("is followed to the bottom of a " .. name, function()
      for _, offset in ipairs { 1e6, 1e7, 1e8 } do
        local function value(x)
          return case[1](x - offset)
        end
        for _, grad in ipairs { ol.grad(value), "finite" } do
          local problem = ol.problem { value = value, grad = grad }
          local r = ol.minimize(problem, { offset - 1.2, offset + 1 })
          assert.converged(r)
          assert.all_near(ol.full(2, case[2]), r.x - offset, 1e-4)
        end
      end
    end)
  end
end)

for _, method in ipairs { "cubic", "saddle_free", "agd_guilty" } do
  describe(method, function()
    it("moves on an objective of a tiny or huge scale", function()
      for _, scale in ipairs { 1e-100, 1e-170, 1e170 } do
        local r = ol.minimize(function(x)
          return scale * rosenbrock(x)
        end, { -1.2, 1 }, { method = method })
        assert.converged(r)
        assert.all_near({ 1, 1 }, r.x, 1e-10)
      end
    end)
  end)
end

describe("max_time", function()
  -- The start is the hardest for both: its first step takes thousands of gradients.
  for method, start in pairs { third_order = ol.zeros(48), agd_guilty = ol.ones(48) } do
    it("ends a long step of " .. method, function()
      local weights, calls, late = 1e12 ^ ol.linspace(0, 1, 48), 0, nil
      local function value(x)
        return (weights * x ^ 2):sum()
      end
      local problem = ol.problem {
        value = value,
        grad = function(x)
          calls = calls + 1
          late = calls == 400 and ol.clock() + 0.2 or late
          while late and ol.clock() < late do -- uses up the budget
          end
          return 2 * weights * x
        end,
      }
      local options = { method = method, max_time = 0.2, L1 = 2e12, L2 = 1e-9 }
      assert.equal("max_time", ol.minimize(problem, start, options).reason)
      assert.is_true(calls < 420)
    end)
  end
end)
