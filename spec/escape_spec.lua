local ol = require "optlua"
require "optlua.busted"

local function double_well(x)
  return x[1] ^ 2 + (x[2] ^ 2 - 1) ^ 2
end

-- Its gradient and Hessian change at rates of at most 1.1 and 1.
local function ripples(x)
  return x:cos():sum() + (x ^ 2):sum() / 20
end

describe("without constants,", function()
  for _, method in ipairs { "noisy_gd", "perturbed_gd", "perturbed_agd", "third_order" } do
    it(method .. " leaves a strict saddle and converges, at any scale", function()
      for _, scale in ipairs { 1, 1e-8, 1e8 } do
        for _, start in ipairs { { 0, 0 }, { 1, 0 } } do
          local r = ol.minimize(function(x)
            return scale * double_well(x)
          end, start, { method = method })
          assert.converged(r)
          assert.all_near({ 0, 1 }, r.x:abs(), 1e-8)
        end
      end
    end)
  end

  for _, method in ipairs { "noisy_gd", "perturbed_gd", "perturbed_agd", "agd_guilty" } do
    it(method .. " solves Rosenbrock's function", function()
      local problem = ol.problems.rosenbrock(2)
      local r = ol.minimize(problem, problem.x0, { method = method, tol = 1e-6 })
      assert.converged(r)
      assert.all_near({ 1, 1 }, r.x, 1e-5)
    end)
  end
end)

describe("noisy_gd", function()
  it("adds noise of one length to the gradient, as its seed decides", function()
    local function step(seed)
      local options = { method = "noisy_gd", lr = 0.1, noise = 3, max_iter = 1, seed = seed }
      return ol.minimize(double_well, { 1, 0 }, options).x
    end
    assert.near(0.3, (step(1) - { 0.8, 0 }):norm(), 1e-15)
    assert.all_near(step(1), step(1), 0)
    assert.is_true((step(1) - step(2)):norm() > 1e-3)
  end)

  it("stays on a sphere, and finds the least eigenvalue from another's eigenvector", function()
    local r = ol.minimize(function(x)
      return x[1] ^ 2 + 2 * x[2] ^ 2 + 3 * x[3] ^ 2
    end, { 0, 1, 0 }, { method = "noisy_gd", set = ol.sets.sphere(1) })
    assert.near(1, r.x:norm(), 1e-15)
    assert.near(1, r.value, 1e-10)
  end)
end)

for _, method in ipairs { "perturbed_gd", "perturbed_agd" } do
  describe(method, function()
    it("with the paper's constants ends at a second-order stationary point", function()
      local r = ol.minimize(ripples, { 0, 0, 0 }, { method = method, L1 = 1.1, L2 = 1, tol = 1e-2 })
      assert.converged(r)
      assert.is_true(r.grad_norm <= 1e-2)
      assert.is_true(r.point.lambda_min >= -0.1)
    end)

    it("returns the point that it left, if the jump leads nowhere", function()
      local options = { method = method, lr = 0.05, grad_threshold = 1e-3, radius = 0.1, wait = 20 }
      local r = ol.minimize(double_well, { 1e-4, 1 }, options)
      assert.equal("no_escape", r.reason)
      assert.all_near({ 1e-4, 1 }, r.x, 0)
    end)

    it("does not return a saddle when the wait is too short", function()
      local options =
        { method = method, lr = 0.05, radius = 1e-6, wait = 2, min_decrease = 1e-3, tol = 1e-6 }
      assert.all_near({ 0, 1 }, ol.minimize(double_well, { 0, 0 }, options).x:abs(), 1e-5)
    end)
  end)
end

describe("perturbed_agd", function()
  it("raises f + |v|² / (2 lr) only when it jumps", function()
    local L1, tol = 1.1, 1e-3
    local reach = math.sqrt(tol) / 16 -- how far a step along negative curvature goes
    local options = { method = "perturbed_agd", L1 = L1, L2 = 1, tol = tol, radius = 0 }
    local s = ol.solver(ripples, { 0.01, -0.2, 9 }, options)
    local energy = ripples(s.x)
    for _ = 1, 150 do
      local before = s.x
      s:step()
      local moved = (s.x - before):norm()
      local speed = math.abs(moved - reach) < 1e-12 and 0 or moved
      local now = ripples(s.x) + 2 * L1 * speed ^ 2
      assert.is_true(now <= energy + 1e-14)
      energy = now
    end
  end)
end)

describe("on the octopus,", function()
  local function iterations(octopus, L, x0, options)
    options.lr, options.target, options.tol = 1 / (4 * L), octopus.optimum + 0.1, 0
    local r = ol.minimize(octopus, x0, options)
    assert.converged(r)
    return r.iterations
  end

  it("gradient descent takes exponentially many steps", function()
    for L, counts in pairs {
      [1.5] = { 11, 28, 88, 293, 992, 3375 },
      [math.exp(1)] = { 14, 56, 272, 1375 },
    } do
      for dim, count in ipairs(counts) do
        local octopus = ol.problems.octopus { dim = dim, L = L }
        assert.equal(count, iterations(octopus, L, octopus.x0, { method = "gd" }))
      end
    end
  end)

  it("perturbed descent takes linearly many", function()
    local size = math.exp(1) / 100
    for dim, count in pairs { [10] = 302, [20] = 651, [40] = 1390 } do
      local octopus = ol.problems.octopus { dim = dim, L = 1.5 }
      local options = { method = "perturbed_gd", radius = size, grad_threshold = size, wait = 1 }
      assert.near(
        count,
        iterations(octopus, 1.5, octopus:random_start(ol.rng(dim)), options),
        0.15 * count
      )
    end
  end)
end)

describe("agd_guilty", function()
  it("with the paper's constants lowers f by its bound at every step but the last", function()
    local eps, L2 = 1e-4, 1
    local a = 2 * math.sqrt(L2 * eps)
    local options = { method = "agd_guilty", L1 = 1.1, L2 = L2, tol = eps }
    local r = ol.minimize(ripples, { 1e-3, -0.2, 9 }, options)
    assert.converged(r)
    local values = r.history.value
    assert.is_true(#values > 3)
    for i = 2, #values - 1 do
      assert.is_true(
        values[i - 1] - values[i] >= math.min(eps ^ 2 / (5 * a), a ^ 3 / (64 * L2 ^ 2))
      )
    end
  end)

  it("needs no constants for a tiny objective, or to find a slope unbounded", function()
    local problem = ol.problems.rosenbrock(2)
    local r = ol.minimize(function(x)
      return 1e-12 * problem(x)
    end, problem.x0, { method = "agd_guilty" })
    assert.converged(r)
    assert.all_near({ 1, 1 }, r.x, 1e-8)
    assert.equal("unbounded", ol.minimize(ol.sum, { 1 }, { method = "agd_guilty" }).status)
  end)

  it("reaches full precision without a tol", function()
    local r = ol.minimize(double_well, { 1, 1e-3 }, { method = "agd_guilty" })
    assert.converged(r)
    assert.all_near({ 0, 1 }, r.x:abs(), 1e-10)
  end)
end)

describe("third_order", function()
  local function lopsided(x)
    return x[1] ^ 2 + x[2] ^ 3 + x[2] ^ 4
  end
  local monkey = ol.problems.monkey_saddle { confined = true }
  local cases = {
    { monkey, { 0, 0 }, -27 / 256 },
    { lopsided, { 0, 0 }, -27 / 256 },
    { ol.problems.wine_bottle { inverted = true }, { 1, 0 }, -1 },
  }

  it("leaves degenerate saddles that hold cubic", function()
    for _, case in ipairs(cases) do
      local f, x0, minimum = table.unpack(case)
      assert.all_near(x0, ol.minimize(f, x0, { method = "cubic" }).x, 0)
      local r = ol.minimize(f, x0, { method = "third_order" })
      assert.converged(r)
      assert.near(minimum, r.value, 1e-14)
    end
  end)

  it("passes one that its cubic steps approach", function()
    assert.near(-27 / 256, ol.minimize(lopsided, { 1, 1 }, { method = "third_order" }).value, 1e-14)
  end)

  it("with the paper's constants lowers f by C⁴ / (24 L3³ Q⁴)", function()
    local C, L3, Q = 12, 28, 2 * 2 ^ 1.5
    local s = ol.solver(monkey, { 0, 0 }, { method = "third_order", L2 = 30, L3 = L3 })
    s:step()
    assert.near(C / (L3 * Q), s.x:norm(), 1e-14)
    assert.is_true(monkey(s.x) <= -C ^ 4 / (24 * L3 ^ 3 * Q ^ 4))
    s:run()
    assert.near(0.75, s.x:norm(), 1e-10)
  end)

  it("stays at a degenerate minimum, and follows the bare monkey saddle down", function()
    local r = ol.minimize(ol.problems.wine_bottle(), { 1, 0 }, { method = "third_order" })
    assert.converged(r)
    assert.all_near({ 1, 0 }, r.x, 0)
    assert.equal(
      "unbounded",
      ol.minimize(ol.problems.monkey_saddle(), { 0, 0 }, { method = "third_order" }).status
    )
  end)
end)

describe("Lipschitz constants", function()
  local function well(x)
    return x[1] ^ 4 / 4 - x[1] ^ 2 / 2 + x[2] ^ 2 / 2
  end

  it("may all be given to each method that uses some", function()
    for _, method in ipairs { "perturbed_gd", "perturbed_agd", "agd_guilty", "third_order" } do
      local options = { method = method, L1 = 11, L2 = 12, L3 = 6, tol = 1e-3 }
      assert.near(-0.25, ol.minimize(well, { 0.001, 1 }, options).value, 1e-6)
    end
  end)

  it("do not keep agd_guilty at steps that rounding drops", function()
    local r = ol.minimize(well, { 0.001, 1 }, { method = "agd_guilty", L1 = 11 })
    assert.equal("converged", r.status)
    assert.is_true(r.evals.grad < 2000)
  end)
end)

describe("a large saddle whose negative curvature is slight and crowded", function()
  local n = 3000
  local function landscape(lowest)
    local curvatures = 2 * ol.linspace(0, 1, n) ^ 2 + lowest
    return function(x)
      return (curvatures * x ^ 2 / 2 + x ^ 4 / 4):sum()
    end
  end

  it("does not hold the default, even at the start", function()
    assert.is_true(ol.minimize(landscape(-3e-5), ol.zeros(n), { max_iter = 1 }).value < 0)
  end)

  for _, method in ipairs { "trust_region", "cubic", "noisy_gd" } do
    it("does not hold " .. method, function()
      local r = ol.minimize(landscape(-1e-3), ol.zeros(n), { method = method, max_iter = 1 })
      assert.equal("budget", r.status)
      assert.is_true(r.value < 0 or method == "noisy_gd")
    end)
  end
end)

describe("agd_guilty with the paper's constants", function()
  it("reaches a minimum from beside a ridge", function()
    -- The cosine's second and third derivatives are at most 1.
    local function waves(x)
      return ol.cos(x):sum()
    end
    local options = { method = "agd_guilty", L1 = 1, L2 = 1, tol = 1e-4 }
    local r = ol.minimize(waves, { 1e-3, 2 }, options)
    assert.converged(r)
    assert.near(-2, r.value, 1e-8)
  end)
end)

describe("agd_guilty", function()
  it("has a default budget of gradients, however long its runs are", function()
    local r = ol.minimize(ol.problems.rosenbrock(), { 1e3, 1e6 }, { method = "agd_guilty" })
    assert.matches("default budget of epochs = 1000000", r.message)
  end)
end)
