local ol = require "optlua"
require "optlua.busted"

local problems = ol.problems

describe("every landscape", function()
  local rng = ol.rng(5)
  local square = rng:normal { 5, 5 }
  local all = {
    problems.rosenbrock(3),
    problems.quadratic { dim = 6, condition = 1e6 },
    problems.monkey_saddle { confined = true },
    problems.wine_bottle(),
    problems.wine_bottle { inverted = true },
    problems.octopus { dim = 4 },
    problems.tensor_decomposition { dim = 4, seed = 2 },
    problems.low_rank(square + square:transpose(), 4),
    problems.low_rank(rng:normal { 6, 4 }, 2),
  }
  for _, problem in ipairs(all) do
    it("has the optimum that it claims: " .. tostring(problem), function()
      for _, start in ipairs { problem.x0, problem:random_start(rng) } do
        local r = ol.minimize(problem, start)
        assert.converged(r)
        assert.near(problem.optimum, r.value, 1e-11)
        assert.near(r.value, problem(r.x), 1e-11)
      end
    end)
  end
end)

describe("the octopus", function()
  local tau = math.exp(1)
  local octopus = problems.octopus { dim = 3 }

  it("has the values of its definition", function()
    assert.near(-3 * 139.870432574, octopus.optimum, 1e-8)
    assert.near(-156.671283893, octopus { 12, 4, -1 }, 1e-8)
    assert.all_near(
      { 6.126315092, -21.467525512, -2.114567191 },
      ol.grad(octopus) { 12, 4, -1 },
      1e-8
    )
  end)

  it("has two continuous derivatives where its pieces meet", function()
    for _, seam in ipairs { 0, tau, 2 * tau, -tau, -2 * tau } do
      for _, derivative in ipairs { octopus, ol.grad(octopus), ol.hessian(octopus) } do
        local at = derivative { 11, seam, 0.5 }
        assert.all_near(at, derivative { 11, seam - 1e-14, 0.5 }, 1e-11)
        assert.all_near(at, derivative { 11, seam + 1e-14, 0.5 }, 1e-11)
      end
    end
  end)

  it("has a chain of strict saddles", function()
    for _, x in ipairs { { 0, 0, 0 }, { 4 * tau, 0, 0 }, { 4 * tau, -4 * tau, 0 } } do
      local point = ol.classify(octopus, x)
      assert.equal("saddle", point.kind)
      assert.all_near({ -2, 2 * tau, 2 * tau }, point.eigenvalues, 1e-12)
    end
  end)
end)

describe("the spin glass", function()
  it("sums its couplings over all ordered triples", function()
    local glass, total = problems.spin_glass { dim = 3, seed = 1 }, 0
    local x = glass.x0
    for i = 1, 3 do
      for j = 1, 3 do
        for k = 1, 3 do
          total = total + glass.couplings[i][j][k] * x[i] * x[j] * x[k]
        end
      end
    end
    assert.near(total / 3, glass(x), 1e-13)
  end)

  it("is minimized on its sphere, near the threshold energy", function()
    local glass = problems.spin_glass { dim = 40, seed = 1 }
    local r = ol.minimize(glass, glass.x0)
    assert.converged(r)
    assert.equal("minimum", r.point.kind)
    assert.near(40, r.x:dot(r.x), 1e-11)
    assert.near(-1.55, r.value / 40, 0.2)
  end)
end)

describe("the tensor decomposition", function()
  it("is exact at signed permutations of its components, and not at repeated ones", function()
    local problem = problems.tensor_decomposition { dim = 3 }
    local a = problem.components
    local permuted, repeated = ol.stack { a[2], -a[3], a[1] }, ol.stack { a[1], a[1], a[3] }
    assert.all_near({ 0, 0 }, { problem(permuted), problem:error(permuted) }, 1e-14)
    assert.all_near({ 2, 2 / 3 }, { problem(repeated), problem:error(repeated) }, 1e-14)
  end)
end)

describe("a landscape refuses", function()
  local cases = {
    ["did you mean 'gamma'"] = { problems.octopus, { gama = 1 } },
    ["'dim' must be a positive integer"] = { problems.spin_glass, { dim = 2.5 } },
    ["'condition' must be at least 1"] = { problems.quadratic, { condition = 0.5 } },
    ["expected a table of options"] = { problems.quadratic, 3 },
    ["at least 2 unknowns"] = { problems.rosenbrock, 1 },
    ["expected a matrix"] = { problems.low_rank, { 1, 2 }, 1 },
    ["takes a tensor of 2 unknowns, not 3"] = { problems.wine_bottle(), { 1, 2, 3 } },
  }
  for message, call in pairs(cases) do
    it("with: " .. message, function()
      assert.error_matches(function()
        call[1](table.unpack(call, 2))
      end, message, nil, true)
    end)
  end
end)
