local ol = require "optlua"
require "optlua.busted"

local function assert_solves(H, g, result, tolerance)
  local residual = ol.dot(H, result.step) + result.lambda * result.step + g
  assert.is_true(residual:norm() <= tolerance)
end

describe("trust_region_step", function()
  it("solves the hard case, turned and at any scale", function()
    for _, angle in ipairs { 0, 0.3, 2 } do
      local c, s = math.cos(angle), math.sin(angle)
      local Q = ol.tensor { { c, -s }, { s, c } }
      for _, scale in ipairs { 1, 1e-12, 1e12 } do
        local H = scale * Q:dot(ol.diag { -1, 3 }):dot(Q:transpose())
        local g = scale * Q:dot { 0, 2 }
        local result = ol.trust_region_step(H, g, 1)
        local step = Q:transpose():dot(result.step)
        assert.all_near({ 3 ^ 0.5 / 2, -0.5 }, { math.abs(step[1]), step[2] }, 1e-13)
        assert.all_near({ 1, -1 }, { result.lambda / scale, result.value / scale }, 1e-13)
        assert.is_true(result.hard_case)
        assert_solves(H, g, result, 1e-13 * scale)
      end
    end
  end)

  it("takes the shortest step where H is singular", function()
    local flat = ol.trust_region_step(ol.zeros { 2, 2 }, { 0, 0 }, 1)
    assert.all_near({ { 0, 0 }, 0 }, { flat.step, flat.value }, 0)
    local result = ol.trust_region_step(ol.diag { 0, 2 }, { 0, 1 }, 1)
    assert.all_near({ { 0, -0.5 }, -0.25, 0 }, { result.step, result.value, result.lambda }, 1e-15)
  end)

  it("stops at the boundary, or at the Newton step inside it", function()
    local H, g = ol.diag { 1, 4 }, { -1.8, -4.8 }
    local edge, inside = ol.trust_region_step(H, g, 1), ol.trust_region_step(H, g, 5)
    assert.all_near({ { 0.6, 0.8 }, 2, -3.46 }, { edge.step, edge.lambda, edge.value }, 1e-13)
    assert.is_false(edge.hard_case)
    assert.all_near({ { 1.8, 1.2 }, 0 }, { inside.step, inside.lambda }, 1e-15)
    assert.matches("trust%-region step: length 1, lambda 2", tostring(edge))
  end)

  it("gives the step the structure of g", function()
    local function product(v)
      return { a = v.a, b = 4 * v.b }
    end
    local result = ol.trust_region_step(product, { a = -1.8, b = -4.8 }, 1)
    assert.all_near({ a = 0.6, b = 0.8 }, result.step, 1e-13)
  end)
end)

describe("cubic_step", function()
  it("solves the hard case", function()
    local result = ol.cubic_step(ol.diag { -1, 1 }, { 0, 1 }, 1)
    assert.all_near({ 3 ^ 0.5 / 2, 0.5 }, result.step:abs(), 1e-13)
    assert.all_near({ 1, -5 / 12 }, { result.lambda, result.value }, 1e-13)
    assert.is_true(result.hard_case)
  end)

  it("stays put at a minimum, and leaves a saddle", function()
    assert.all_near({ 0, 0 }, ol.cubic_step(ol.diag { 0, 2 }, { 0, 0 }, 1).step, 0)
    assert.all_near({ 1.5, 0 }, ol.cubic_step(ol.diag { -3, 2 }, { 0, 0 }, 2).step:abs(), 1e-13)
  end)
end)

for _, name in ipairs { "trust_region_step", "cubic_step" } do
  local solve = ol[name]
  describe(name, function()
    it("finds the hard case from products alone", function()
      local n = 5000
      local diagonal, g = ol.linspace(1, 2, n), ol.full(n, 1e-3)
      diagonal[7], g[7] = -1, 0
      local result = solve(function(v)
        return diagonal * v
      end, g, 1)
      assert.is_true(result.hard_case)
      assert.all_near({ 1, 1 }, { result.lambda, result.step:norm() }, 1e-10)
      assert.is_true(((diagonal + 1) * result.step + g):norm() < 1e-10)
    end)

    it("agrees for a dense matrix, a sparse one and a function", function()
      local rng = ol.rng(2)
      local A, g = rng:normal { 120, 120 }, rng:normal(120)
      local H = A + A:transpose()
      local exact = solve(H, g, 3)
      assert_solves(H, g, exact, 1e-11)
      assert.all_near(exact.step, solve(ol.sparse(H), g, 3).step, 1e-8)
      assert.all_near(
        exact.step,
        solve(function(v)
          return H:dot(v)
        end, g, 3).step,
        1e-8
      )
    end)

    it("solves an ill-conditioned problem that defeats a Krylov solve", function()
      local diagonal, g = 10 ^ ol.linspace(-6, 6, 200), ol.ones(200)
      local result = solve(function(v)
        return diagonal * v
      end, g, name == "cubic_step" and 1e-9 or 1e5)
      assert.all_near(-g, (diagonal + result.lambda) * result.step, 1e-12)
    end)

    it("refuses bad input, with its cause", function()
      local function refuses(cause, ...)
        local arguments = { ... }
        assert.error_matches(function()
          solve(table.unpack(arguments))
        end, cause)
      end
      local function stretch(v)
        return ol.linspace(-1, 9, #v) * v
      end
      refuses("H is not finite", { { 0 / 0, 1 }, { 1, 2 } }, { 1, 1 }, 1)
      refuses("g is not finite", ol.eye(2), { 1, math.huge }, 1)
      refuses("not symmetric: entry %(1, 2%) is 2", { { 1, 2 }, { 0, 1 } }, { 1, 1 }, 1)
      refuses("not symmetric", ol.cumsum, ol.ones(3), 1)
      refuses("not symmetric", ol.cumsum, ol.ones(300), 1)
      refuses("H v is not finite", ol.sqrt, ol.ones(300), 1)
      refuses("shape {3, 3}", ol.eye(2), { 1, 1, 1 }, 1)
      refuses("must be positive", ol.eye(2), { 1, 1 }, 0)
      refuses("did not converge", stretch, ol.ones(300), 1, { max_products = 3 })
    end)
  end)
end

describe("an ill-conditioned Hessian, known by its products", function()
  local n = 5200
  local curvatures = 1e5 ^ ol.linspace(-1, 0, n)

  it("gives Newton's step, within the products that conjugate gradients need", function()
    local result = ol.trust_region_step(function(v)
      return curvatures * v
    end, -curvatures, 1e3, { max_products = 12000 })
    assert.all_near(ol.ones(n), result.step, 1e-6)
  end)

  it("lets newton solve a quadratic in a few steps", function()
    local r = ol.minimize(function(x)
      return (curvatures * (x - 1) ^ 2):sum()
    end, ol.zeros(n), { method = "newton", max_iter = 5 })
    assert.all_near(ol.ones(n), r.x, 1e-10)
    assert.equal("minimum", r.point.kind)
  end)

  it("does not hide one slightly negative eigenvalue", function()
    local bent = curvatures:copy()
    bent[17] = -1e-6
    local point = ol.classify(function(x)
      return (bent * x ^ 2):sum() / 2
    end, ol.zeros(n))
    assert.equal("saddle", point.kind)
    assert.near(-1e-6, point.lambda_min, 1e-8)
  end)
end)
