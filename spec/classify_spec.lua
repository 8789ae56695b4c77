local ol = require "optlua"
require "optlua.busted"

local function double_well(x)
  return x[1] ^ 2 + (x[2] ^ 2 - 1) ^ 2
end

local function monkey(x)
  return x[1] ^ 3 - 3 * x[1] * x[2] ^ 2
end

local function bottle(x)
  return (x[1] ^ 2 + x[2] ^ 2 - 1) ^ 2
end

---The polynomial a x^p + b y^q.
local function powers(a, p, b, q)
  return function(x)
    return a * x[1] ^ p + b * x[2] ^ q
  end
end

local function quadratic(H)
  return function(x)
    return x:dot(ol.dot(H, x)) / 2
  end
end

local on_circle = { math.cos(1), math.sin(1) }
local function off_circle(by)
  return ol.tensor(on_circle) * (1 + by)
end

-- Each is a name, an objective, a point, and its kind and order.
local cases = {
  { "a minimum", double_well, { 0, 1 }, "minimum", 2 },
  { "a point beside a minimum", double_well, { 1e-9, 1 - 1e-8 }, "minimum", 2 },
  { "a saddle", double_well, { 0, 0 }, "saddle", 2 },
  { "a slope", double_well, { 0.5, 0.5 }, "nonstationary", 2 },
  { "a gentle slope", double_well, { 0.01, 1 }, "nonstationary", 2 },
  { "a maximum", powers(-1, 2, -3, 2), { 0, 0 }, "maximum", 2 },
  { "the monkey saddle", monkey, { 0, 0 }, "saddle", 3 },
  { "a point beside the monkey saddle", monkey, { 1e-6, -2e-6 }, "saddle", 3 },
  { "x^3 + y^2", powers(1, 3, 1, 2), { 0, 0 }, "saddle", 3 },
  { "x^3 + y^2 where it is convex", powers(1, 3, 1, 2), { 1e-5, 0 }, "saddle", 3 },
  { "x^4 + y^2", powers(1, 4, 1, 2), { 0, 0 }, "degenerate", 2 },
  { "x^4 + y^2 from nearby", powers(1, 4, 1, 2), { 1e-4, 1e-9 }, "degenerate", 2 },
  { "x^4 + y^2 from very near", powers(1, 4, 1, 2), { 1e-9, 0 }, "degenerate", 2 },
  { "-x^4 + y^2", powers(-1, 4, 1, 2), { 0, 0 }, "degenerate", 2 },
  { "x^5 + y^2 from nearby", powers(1, 5, 1, 2), { 1e-4, 0 }, "degenerate", 2 },
  { "-x^2 + y^4", powers(-1, 2, 1, 4), { 0, 0 }, "saddle", 2 },
  { "-x^2 - y^4", powers(-1, 2, -1, 4), { 0, 0 }, "degenerate", 2 },
  { "a ring of minima", bottle, on_circle, "degenerate", 2 },
  { "a point just inside the ring", bottle, off_circle(-1e-8), "degenerate", 2 },
  { "a point just outside the ring", bottle, off_circle(1e-8), "degenerate", 2 },
  { "a trough that slopes", powers(1e-3, 1, 1, 2), { 0, 0 }, "nonstationary", 2 },
}

---The same objective in turned and shifted variables, where rounding enters everything.
local function turned(f, x)
  local Q, shift = ol.tensor { { 0.6, -0.8 }, { 0.8, 0.6 } }, ol.tensor { 0.3, -0.7 }
  return function(y)
    return f(Q:dot(y - shift))
  end, Q:transpose():dot(x) + shift
end

describe("classify", function()
  for _, case in ipairs(cases) do
    local name, f, x, kind, order = table.unpack(case)
    it("recognizes " .. name, function()
      for _, matrix_free in ipairs { false, true } do
        for _, scale in ipairs { 1, 1e-100, 1e100 } do
          for _, form in ipairs { { f, x }, { turned(f, x) } } do
            local point = ol.classify(function(y)
              return scale * form[1](y)
            end, form[2], { matrix_free = matrix_free })
            local setting = ("%g %s %s"):format(scale, matrix_free, form[1] == f)
            assert.same({ kind, order }, { point.kind, point.order }, setting)
          end
        end
      end
    end)

    it("recognizes " .. name .. " in a black box", function()
      for _, form in ipairs { { f, x }, { turned(f, x) } } do
        for _, grad in ipairs { ol.grad(form[1]), "finite" } do
          local point = ol.classify(ol.problem { value = form[1], grad = grad }, form[2])
          assert.same({ kind, order }, { point.kind, point.order })
        end
      end
    end)
  end

  it("reports its evidence", function()
    local point = ol.classify(double_well, { 0, 0 })
    assert.equal("saddle: one negative direction, eigenvalues -4 to 2", tostring(point))
    assert.same(
      { 1, 0, false, 0 },
      { point.index, point.nullity, point.second_order, point.grad_norm }
    )
    assert.all_near({ -4, 2 }, { point.lambda_min, point.lambda_max }, 0)
    assert.all_near({ -4, 2 }, point.eigenvalues, 0)
    assert.all_near({ 0, 1 }, point.direction:abs(), 0)
    assert.is_nil(ol.classify(double_well, { 0, 1 }).direction)
  end)

  it("points downhill, in the structure of x", function()
    local third = ol.classify(monkey, { 0, 0 })
    assert.is_true(third.second_order)
    assert.equal("saddle: a cubic term leads downhill, eigenvalues 0 to 0", tostring(third))
    assert.is_true(monkey(third.direction) < -0.5)
    local slope = ol.classify(function(p)
      return 3 * p.a + 4 * p.b[1]
    end, { a = 0, b = { 0 } })
    assert.all_near({ a = -0.6, b = { -0.8 } }, slope.direction, 1e-15)
  end)

  it("counts an eigenvalue that the remaining gradient could cancel as zero", function()
    local point = ol.classify(function(x)
      return x ^ 3
    end, 1e-5, { tol = 1e-6 })
    assert.same({ "saddle", 3, 1 }, { point.kind, point.order, point.nullity })
    assert.is_true(point.delta >= 6e-5)
  end)

  it("allows for a gradient that rounding has hidden", function()
    local function cube(x)
      return x ^ 3 - 3 * x ^ 2 + 3 * x - 1
    end
    for i = 1, 40 do
      local point = ol.classify(cube, 1 + i * 1e-10, { matrix_free = i % 2 == 0 })
      assert.same({ "saddle", 3 }, { point.kind, point.order })
    end
  end)

  it("takes the caller's tolerances", function()
    assert.equal("minimum", ol.classify(double_well, { 0.01, 1 }, { tol = 0.1 }).kind)
    assert.equal("nonstationary", ol.classify(double_well, { 1e-9, 1 }, { tol = 1e-12 }).kind)
    local point = ol.classify(powers(-1e-3, 2, 1, 2), { 0, 0 }, { delta = 0.01 })
    assert.same({ "degenerate", true, 0.01 }, { point.kind, point.second_order, point.delta })
  end)

  it("sees through the units of the variables", function()
    local units = ol.tensor { 1e-9, 1, 1e9 }
    local function in_units(A)
      return quadratic(ol.outer(units, units) * A)
    end
    local definite = ol.classify(in_units { { 2, 1, 0 }, { 1, 2, 1 }, { 0, 1, 2 } }, ol.zeros(3))
    assert.equal("minimum", definite.kind)
    -- So steeply graded, the eigenvalues are the pivots of elimination from the large end.
    assert.all_near({ 4 / 3, 1.5, 2 }, definite.eigenvalues / units ^ 2, 1e-6)
    local f = in_units { { 0.5, 1, 0 }, { 1, 2, 1 }, { 0, 1, 2 } }
    local saddle = ol.classify(f, ol.zeros(3))
    assert.same({ "saddle", 1 }, { saddle.kind, saddle.index })
    assert.near(-1 / 6, saddle.lambda_min * 1e18, 1e-6)
    assert.is_true(f(saddle.direction) < 0)
  end)

  it("does not take a variable in small units for one that has converged", function()
    local function f(x)
      return (1e7 * x[1] - 1) ^ 2 + (x[2] - 1) ^ 2
    end
    assert.equal("nonstationary", ol.classify(f, { 2e-7, 1 }).kind)
    assert.equal("minimum", ol.classify(f, { 1e-7, 1 }).kind)
  end)

  it("does not take rounding for curvature", function()
    for y = 0.1, 3, 0.1 do
      local point = ol.classify(function(x)
        return x[1] ^ 2 + ol.exp(x[2]) * ol.exp(-x[2]) + ol.sin(x[2]) ^ 2 + ol.cos(x[2]) ^ 2
      end, { 0, y }, { tol = 1e-10 })
      assert.equal("degenerate", point.kind)
    end
  end)

  it("finds the symmetries of a factorization", function()
    local U = ol.rng(3):normal { 20, 3 }
    local M = U:dot(U:transpose())
    local function misfit(V)
      return ((V:dot(V:transpose()) - M) ^ 2):sum()
    end
    for _, noise in ipairs { 0, 1e-12, 1e-8 } do
      local point = ol.classify(misfit, U + noise * ol.rng(4):normal { 20, 3 })
      assert.same({ "degenerate", 0, 3 }, { point.kind, point.index, point.nullity })
    end
    local origin = ol.classify(misfit, 0 * U)
    assert.same({ "saddle", 9 }, { origin.kind, origin.index })
  end)

  it("is not misled by a single soft direction among many", function()
    for power, kind in pairs { [2] = "minimum", [3] = "saddle", [4] = "degenerate" } do
      for _, n in ipairs { 80, 20000 } do
        local x, weights = ol.zeros(n), ol.linspace(1, 2, n - 1)
        x[1] = 1e-6
        local point = ol.classify(function(y)
          return y[1] ^ power + (weights * y:slice(2, -1) ^ 2):sum()
        end, x, { max_products = 100 })
        assert.equal(kind, point.kind)
      end
    end
  end)

  it("does not call a kink, or the seam of two branches, a minimum", function()
    local function ridge(x)
      return x[1] ^ 2 + x[2] ^ 2 - 1e-3 * math.abs(x[2])
    end
    local function seam(x)
      return x >= 0 and x ^ 2 or -x ^ 2
    end
    for _, matrix_free in ipairs { false, true } do
      assert.matches(
        "gradient jumps",
        ol.classify(ridge, { 0, 0 }, { matrix_free = matrix_free }).note
      )
      assert.equal("degenerate", ol.classify(seam, 0, { matrix_free = matrix_free }).kind)
    end
  end)

  it("refuses derivatives that are not finite, where a run's result has a note", function()
    local function cusp(x)
      return (x ^ 1.5):sum()
    end
    for _, matrix_free in ipairs { false, true } do
      assert.error_matches(function()
        ol.classify(cusp, { 0, 0 }, { matrix_free = matrix_free })
      end, "the Hessian is not finite")
    end
    assert.error_matches(function()
      ol.classify(ol.log, -1)
    end, "value is not finite")
    local point = assert(ol.minimize(cusp, { 0, 0 }, { method = "gd" }).point)
    assert.same({ "degenerate", false }, { point.kind, point.second_order })
    assert.matches("the Hessian is not finite", tostring(point))
  end)

  it("refuses misuse", function()
    assert.error_matches(function()
      ol.classify(double_well, { 0, 0 }, { detla = 1 })
    end, "delta")
    assert.error_matches(function()
      ol.classify(double_well, { 0, 0 / 0 })
    end, "the point is not finite")
  end)
end)

describe("classify, matrix-free", function()
  local n = 20000
  local function classify_diagonal(diagonal, options)
    return ol.classify(function(x)
      return (diagonal * x ^ 2):sum() / 2
    end, ol.zeros(n), options)
  end

  it("finds one slightly negative eigenvalue under a cluster", function()
    local diagonal = ol.ones(n)
    diagonal[77] = -1e-6
    local point = classify_diagonal(diagonal)
    assert.equal("saddle", point.kind)
    assert.all_near(
      { -1e-6, 1, 1 },
      { point.lambda_min, point.lambda_max, math.abs(point.direction[77]) },
      1e-12
    )
    assert.is_nil(point.index)
    assert.is_nil(point.eigenvalues)
  end)

  it("decides a crowded spectrum in few products", function()
    local diagonal = ol.linspace(1, 2, n)
    assert.equal("minimum", classify_diagonal(diagonal, { max_products = 20 }).kind)
    assert.equal("maximum", classify_diagonal(-diagonal, { max_products = 800 }).kind)
  end)

  it("gives no verdict if the search does not converge", function()
    local point = classify_diagonal(ol.linspace(1e-9, 1, n), { max_products = 30 })
    assert.same({ "degenerate", false }, { point.kind, point.second_order })
    assert.matches("did not converge", point.note)
    assert.is_nil(point.lambda_min)
  end)
end)

describe("strict_saddle", function()
  local constants = { alpha = 1, gamma = 1, epsilon = 0.1, delta = 0.05 }

  it("names the case that holds", function()
    assert.equal("gradient", ol.strict_saddle(double_well, { 1, 0 }, constants))
    assert.equal("curvature", ol.strict_saddle(double_well, { 0, 0.01 }, constants))
    assert.equal("near_minimum", ol.strict_saddle(double_well, { 0.01, 1 }, constants))
    assert.equal("none", ol.strict_saddle(double_well, { 0.04, 1 }, constants))
    assert.equal("none", ol.strict_saddle(monkey, { 0, 0 }, constants))
  end)

  it("needs all four constants", function()
    assert.error_matches(function()
      ol.strict_saddle(monkey, { 0, 0 }, { alpha = 1, gamma = 1, delta = 1 })
    end, "'epsilon' is missing")
  end)
end)

describe("among many unknowns in very different units,", function()
  local n = 3000
  local units = 1e9 ^ ol.linspace(-1, 0, n)

  -- With y = units * x, it has the eigenvalues 1 and 3, but `bend` in place of one 1.
  local function landscape(bend)
    local weights = ol.ones(n // 2)
    weights[9] = bend
    return function(x)
      local y = (units * x):reshape { n // 2, 2 }
      local sum, gap = y:column(1) + y:column(2), y:column(1) - y:column(2)
      return (weights * sum ^ 2 + 3 * gap ^ 2):sum() / 4 + (y ^ 4):sum()
    end
  end

  it("a result sees a saddle, and no false one", function()
    for _, bend in ipairs { 1, 0, -0.01 } do
      local r = ol.minimize(landscape(bend), ol.zeros(n), { method = "lbfgs" })
      assert.equal(bend < 0, r.point.kind == "saddle")
    end
  end)

  it("the default method leaves a saddle that is too faint for a plain search", function()
    local curvatures = 100 ^ ol.linspace(-1, 0, n)
    for _, faint in ipairs { 1e-11, 1e-15 } do
      curvatures[17] = -faint
      local r = ol.minimize(function(x)
        return (curvatures * x ^ 2 / 2 + x ^ 4 / 4):sum()
      end, ol.zeros(n))
      assert.near(-1, r.value / (faint ^ 2 / 4), 1e-6)
    end
  end)
end)
