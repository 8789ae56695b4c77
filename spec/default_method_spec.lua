local ol = require "optlua"
require "optlua.busted"
local support = require "spec.support"

local function rosenbrock(x)
  return 100 * (x[2] - x[1] ^ 2) ^ 2 + (1 - x[1]) ^ 2
end

local function double_well(x)
  return x[1] ^ 2 + (x[2] ^ 2 - 1) ^ 2
end

local function solved(f, x0, options)
  local r = ol.minimize(f, x0, options)
  assert.converged(r)
  return r
end

describe("the default method", function()
  describe("does not depend on", function()
    it("the scale of f", function()
      for _, scale in ipairs { 1e-200, 1e-12, 1e12, 1e200 } do
        local r = solved(function(x)
          return scale * rosenbrock(x)
        end, { -1.2, 1 })
        assert.all_near({ 1, 1 }, r.x, 1e-13)
      end
    end)

    it("an offset, even one that hides every change of the value", function()
      for _, offset in ipairs { -5, 5, 1e10, -1e20 } do
        local r = solved(function(x)
          return rosenbrock(x) + offset
        end, { -1.2, 1 })
        assert.all_near({ 1, 1 }, r.x, 1e-13)
      end
    end)

    it("the units of x", function()
      for _, unit in ipairs { 1e-20, 1e-6, 1e6, 1e20 } do
        for _, start in ipairs { { -1.2 * unit, 1 / unit }, { 0, 0 } } do
          local r = solved(function(x)
            return rosenbrock { x[1] / unit, x[2] * unit }
          end, start)
          assert.all_near({ 1, 1 }, { r.x[1] / unit, r.x[2] * unit }, 1e-13)
        end
      end
    end)
  end)

  describe("leaves", function()
    it("a strict saddle, with any tol and without a certificate", function()
      for _, options in ipairs { {}, { tol = 1e-6 }, { certify = false } } do
        for _, start in ipairs { { 0, 0 }, { 1, 0 } } do
          local r = solved(double_well, start, options)
          assert.all_near({ 0, 1 }, r.x:abs(), 1e-6)
        end
      end
    end)

    it("a saddle whose negative curvature is 1e-14 of the positive", function()
      local r = solved(function(x)
        return 1e14 * x[1] ^ 2 + (x[2] ^ 2 - 1) ^ 2
      end, { 1, 0 })
      assert.all_near({ 0, 1 }, r.x:abs(), 1e-12)
    end)

    it("saddles of the third and fourth order, and inflections", function()
      local monkey = ol.problems.monkey_saddle { confined = true }
      assert.near(-27 / 256, solved(monkey, { 0, 0 }).value, 1e-15)
      local function quartic(x)
        return x[1] ^ 2 - x[2] ^ 4 + x[2] ^ 6
      end
      assert.near(-4 / 27, solved(quartic, { 1, 0 }).value, 1e-15)
      local function inflected(x)
        return x ^ 3 + x ^ 4
      end
      assert.near(-0.75, solved(inflected, 0.1).x, 1e-14)
    end)

    it("a plateau", function()
      local function saturated(x)
        return (math.exp(-x) - 0.5) ^ 2
      end
      assert.near(math.log(2), solved(saturated, 800).x, 1e-14)
    end)

    it("a saddle among many unknowns, without a matrix", function()
      local r = solved(function(x)
        return (x:slice(2, -1) ^ 2):sum() + (x[1] ^ 2 - 1) ^ 2
      end, ol.concat { ol.zeros(1), ol.ones(20000) })
      assert.near(1, math.abs(r.x[1]), 1e-10)
      assert.equal("minimum", r.point.kind)
      assert.equal(0, r.evals.hessian)
    end)

    it("a saddle on a sphere, in a box and under a penalty", function()
      local function rayleigh(x)
        return x[1] ^ 2 + 2 * x[2] ^ 2 + 3 * x[3] ^ 2
      end
      assert.near(1, solved(rayleigh, { 0, 1, 0 }, { set = ol.sets.sphere(1) }).value, 1e-12)
      local boxed = solved(double_well, { 1, 0 }, { set = ol.sets.box(-0.5, 0.5) })
      assert.all_near({ 0, 0.5 }, boxed.x:abs(), 1e-14)
      local penalized = solved(double_well, { 1, 0 }, { prox = ol.prox.l1 { 1, 0 } })
      assert.all_near({ 0, 1 }, penalized.x:abs(), 1e-14)
    end)
  end)

  it("stays on a circle of minima", function()
    assert.all_near({ 1, 0 }, solved(ol.problems.wine_bottle(), { 1, 0 }).x, 0)
  end)

  it("steps back from where f is NaN", function()
    for _, start in ipairs { 1e-8, 3, 1e6 } do
      local r = solved(function(x)
        return x - math.log(x)
      end, start)
      assert.near(1, r.x, 1e-15)
    end
  end)

  it("calls a problem without a lower bound unbounded", function()
    local cases = {
      function(x)
        return x[1] + x[2]
      end,
      function(x)
        return x[1] ^ 2 - x[2] ^ 2
      end,
      function(x)
        return x[1] ^ 3 + x[2] ^ 2
      end,
      function(x)
        return x[2] ^ 2 - math.log(x[1])
      end,
      function(x)
        return x[2] ^ 2 - math.exp(x[1])
      end,
      function(x)
        return math.abs(x[2] - 1) - x[1]
      end,
    }
    for i, f in ipairs(cases) do
      local r = ol.minimize(f, { 1, 0 })
      assert.equal("unbounded", r.status, ("case %d: %s"):format(i, r.message))
    end
  end)

  it("does so from a start of any size", function()
    for _, start in ipairs { 1e-200, -1e100, 1e100, -1e200, -1e290 } do
      assert.equal("unbounded", ol.minimize(ol.sum, { start }).status)
    end
  end)

  it("passes the false minimum of the chained Rosenbrock function", function()
    for dim = 4, 12 do
      local chain = ol.problems.rosenbrock(dim)
      assert.all_near(ol.ones(dim), solved(chain, chain.x0).x, 1e-12)
      assert.all_near(ol.ones(dim), solved(chain, chain.x0, { tol = 1e-6 }).x, 1e-5)
    end
  end)

  it("takes few steps down an exponential tail", function()
    local r = solved(ol.softplus, 0)
    assert.is_true(r.value < 1e-300 and r.iterations < 100)
  end)

  it("spends little on data that is partly or wholly separable", function()
    local rng = ol.rng(4)
    local A = rng:normal { 60, 4 }
    local clean = A:column(1):sign()
    local noisy = (A:column(1) + rng:normal(60)):sign()
    local rare = ol.concat({ A, (noisy * ol.range(1, 60):le(3)):reshape { 60, 1 } }, 2)
    for _, data in ipairs { { A, clean }, { rare, noisy } } do
      local problem = ol.problems.logistic(data[1], data[2])
      assert.is_true(solved(problem, problem.x0).evals.grad < 400)
    end
  end)

  it("solves ill-conditioned problems on every kind of set and penalty in few steps", function()
    local rng = ol.rng(7)
    local A, b = rng:normal { 40, 8 } * 10 ^ ol.linspace(-3, 3, 8), rng:normal(40)
    local function misfit(x)
      return ((A:dot(x) - b) ^ 2):mean()
    end
    local gradient = ol.grad(misfit)
    local sets = { ol.sets.ball(1), ol.sets.sphere(1), ol.sets.simplex(), ol.sets.l1_ball(1) }
    for _, set in ipairs(sets) do
      local x = solved(misfit, ol.ones(8), { set = set, max_iter = 3000 }).x
      assert.all_near(x, set:project(x - gradient(x)), 1e-9)
    end
    local groups = ol.prox.group_l2(0.01, { 1, 1, 2, 2, 3, 3, 4, 4 })
    local x = solved(misfit, ol.ones(8), { prox = groups, max_iter = 3000 }).x
    assert.all_near(x, groups(x - gradient(x), 1), 1e-9)
  end)

  describe("claims no success", function()
    it("on a cusp that it cannot follow, as in Bukin's sixth function", function()
      local r = ol.minimize(function(x)
        return 100 * math.sqrt(math.abs(x[2] - 0.01 * x[1] ^ 2)) + 0.01 * math.abs(x[1] + 10)
      end, { -8, 1 })
      assert.equal("stalled", r.status)
    end)

    it("at the edge of a domain or of a jump", function()
      local function walled(x)
        return x[1] < 0 and 1000 or x[1] + x[2] ^ 2
      end
      local r = ol.minimize(walled, { 1, 1 })
      assert.equal("stalled", r.status)
      assert.is_true(r.value < 2)
      assert.equal(
        "stalled",
        ol.minimize(function(x)
          return x + x ^ 1.5
        end, 1).status
      )
    end)

    it("with a gradient that is wrong", function()
      local problem = ol.problem {
        value = function(x)
          return (x[1] - 3) ^ 2
        end,
        grad = function(x)
          return { 2 * (x[1] + 3) }
        end,
      }
      local r = ol.minimize(problem, { 0 })
      assert.equal("stalled", r.status)
      assert.is_true(r.value <= 9 + 1e-9)
    end)

    it("for a tol that the arithmetic cannot meet", function()
      local r = ol.minimize(function(x)
        return (x * x - 2) ^ 2
      end, 1, { tol = 1e-30 })
      assert.equal("stalled", r.status)
      assert.near(math.sqrt(2), r.x, 1e-15)
    end)
  end)

  it("says that a minimum is a kink, and does not classify it by one smooth piece", function()
    local r = solved(function(x)
      return math.max(x[1] + x[2], x[1] - x[2], -2 * x[1]) - 0.1 * x[2] ^ 2 + x[2] ^ 4
    end, { 0.3, 0.2 })
    assert.all_near({ 0, 0 }, r.x, 1e-12)
    assert.equal("kink", r.reason)
    assert.matches("^converged to a kink: ", tostring(r))
    assert.equal("degenerate", r.point.kind)
  end)

  it("reaches kinks in sets and under penalties", function()
    local c = ol.tensor { 0.2, 0.9, -2 }
    local function distance(x)
      return (x - c):abs():dot { 3, 2, 1 }
    end
    for _, case in ipairs {
      { { set = ol.sets.box(-3, 3) }, c },
      { { set = ol.sets.box(-1, 0.5) }, { 0.2, 0.5, -1 } },
      { { set = ol.sets.simplex() }, { 0.2, 0.8, 0 } },
      { { set = ol.sets.l1_ball(2) }, { 0.2, 0.9, -0.9 } },
      { { set = ol.sets.ball(1.5) }, { 0.2, 0.9, -math.sqrt(1.4) } },
      { { prox = ol.prox.l1(1.5) }, { 0.2, 0.9, 0 } },
      { { prox = ol.prox.group_l2(1.5, { 1, 1, 2 }) }, { 0.2, 0.9, 0 } },
    } do
      assert.all_near(case[2], solved(distance, { 1, 2, 3 }, case[1]).x, 1e-9)
    end
  end)

  it("never raises the value, whatever the budget", function()
    local last = 24.2
    for budget = 1, 30 do
      local r = ol.minimize(rosenbrock, { -1.2, 1 }, { max_iter = budget })
      assert.near(rosenbrock(r.x), r.value, 1e-13)
      assert.is_true(r.value <= last)
      last = r.value
    end
  end)

  it("finishes with Newton's method what is too ill-conditioned for L-BFGS", function()
    local bowl = ol.problems.quadratic { dim = 500, condition = 1e14 }
    local r = solved(function(x)
      return bowl(x - 2)
    end, bowl.x0)
    assert.all_near(ol.full(500, 2), r.x, 1e-12)
  end)

  it("solves badly scaled problems in a box, and the lasso with exact zeros", function()
    local function scaled(x)
      return rosenbrock { x[1] * 1e6, x[2] / 1e6 }
    end
    local r = solved(scaled, { -1.2e-6, 1e6 }, { set = ol.sets.box({ -1, 0 }, { 0.5e-6, 1e7 }) })
    assert.all_near({ 0.5, 0.25 }, { r.x[1] * 1e6, r.x[2] / 1e6 }, 1e-14)

    local b = ol.tensor { 3, 0.5, -2, -0.9 }
    r = solved(function(x)
      return ((x - b) ^ 2):sum() / 2
    end, ol.ones(4), { prox = ol.prox.l1(1) })
    assert.same({ 2, 0, -1, 0 }, r.x:totable())
  end)

  it("works in float32, and on differences of values", function()
    local single = solved(rosenbrock, ol.tensor({ -1.2, 1 }, "float32"))
    assert.all_near({ 1, 1 }, single.x, 1e-4)
    local differenced = solved(ol.problem { value = rosenbrock, grad = "finite" }, { -1.2, 1 })
    assert.all_near({ 1, 1 }, differenced.x, 1e-8)
  end)

  it("solves a black box whose unknowns are in very different units", function()
    local function f(x)
      return rosenbrock { x[1] * 1e8, x[2] / 1e8 }
    end
    local r = solved(
      ol.problem { value = f, grad = ol.grad(f) },
      { -1.2e-8, 1e8 },
      { max_iter = 100 }
    )
    assert.all_near({ 1, 1 }, { r.x[1] * 1e8, r.x[2] / 1e8 }, 1e-12)
  end)

  it("finds a parameter that is 1e-40 of its start", function()
    local t = ol.linspace(0, 1, 20)
    local y = 1e-40 * (92 * t):exp()
    local r = solved(
      ol.least_squares(function(b)
        return b[1] * (b[2] * t):exp() - y
      end),
      { 1, 1 }
    )
    assert.all_near({ 1, 92 }, { r.x[1] * 1e40, r.x[2] }, 1e-6)
  end)

  it("keeps a minimum rather than leap to a far one", function()
    local r = solved(function(x)
      return math.sin(x[1] + x[2]) + (x[1] - x[2]) ^ 2 - 1.5 * x[1] + 2.5 * x[2] + 1
    end, { 1, 1 })
    assert.is_true(r.x:norm() < 4)
  end)

  it("resumes from a checkpoint in any of its stages with the same bits", function()
    local function kinked(x)
      return math.abs(x[2] - x[1] ^ 2) + math.abs(1 - x[1])
    end
    local fit = ol.least_squares(function(x)
      return ol.tensor { 10 * (x[2] - x[1] ^ 2), 1 - x[1], x[1] * x[2] - 3 }
    end)
    local path = support.temp_path ".npz"
    for _, case in ipairs {
      { rosenbrock, { -1.2, 1 } },
      { double_well, { 1, 0 }, { tol = 1e-8 } },
      { kinked, { -1.2, 1 } },
      { fit, { -1.2, 1 } },
      { rosenbrock, { -1.2, 1 }, { set = ol.sets.ball(1) } },
    } do
      local whole = ol.minimize(table.unpack(case))
      for fifth = 0, 4 do
        local first, second = ol.solver(table.unpack(case)), ol.solver(table.unpack(case))
        first:step(whole.iterations * fifth // 5)
        first:save(path)
        second:restore(path)
        second:run()
        assert.all_near(whole.x, second.x, 0)
        assert.equal(whole.iterations, second.iteration)
      end
    end
  end)

  it("refuses an lr, which it would not use", function()
    assert.error_matches(function()
      ol.minimize(rosenbrock, { 0, 0 }, { lr = 0.1 })
    end, "'lr' needs a 'method'")
  end)
end)

describe("the default method at a kink whose slopes nearly overflow", function()
  it("gives a result", function()
    local r = ol.minimize(ol.least_squares(ol.sin), { 1e-320, 0 }, { prox = ol.prox.l1(1e308) })
    assert.is_true(r.x:norm() <= 1e-320)
  end)
end)
