local ol = require "optlua"
require "optlua.busted"

local function quadratic(H)
  H = ol.tensor(H)
  return function(x)
    return x:dot(H:dot(x)) / 2
  end, ol.zeros(#H)
end

local function separable(diagonal)
  return function(x)
    return (diagonal * x ^ 2):sum() / 2
  end, ol.zeros(#diagonal)
end

describe("spectrum", function()
  for _, matrix_free in ipairs { false, true } do
    describe(matrix_free and "by products" or "by default", function()
      local function check(expected, H, options)
        local f, x = quadratic(H)
        options.matrix_free = matrix_free
        local result = ol.spectrum(f, x, options)
        local V = result.vectors
        assert.all_near(expected, result.values, 1e-9)
        assert.all_near(ol.eye(#expected), V:transpose():dot(V), 1e-12)
        local residuals = (ol.dot(H, V) - V * result.values):norm { dim = 1 }
        assert.all_near(residuals, result.residuals, 1e-12)
        assert.is_true(residuals:max() < 1e-6)
      end

      it("has no ghosts of a dominant eigenvalue", function()
        local diagonal = ol.concat { { -100 }, ol.linspace(1, 2, 49) }
        check({ -100, 1, 1 + 1 / 48 }, ol.diag(diagonal), { k = 3 })
        check({ 2 - 1 / 48, 2 }, ol.diag(diagonal), { k = 2, which = "largest" })
      end)

      it("handles matrices that end Lanczos early", function()
        check({ 0, 0 }, ol.zeros { 5, 5 }, { k = 2 })
        check({ -1 }, { { 1, 2 }, { 2, 1 } }, { k = 1 })
        check({ -1, 1 }, ol.diag { 1, -1 }, {})
        check({ 3, 3, 3, 3 }, 3 * ol.eye(300), { k = 4 })
      end)

      it("finds every copy of a repeated eigenvalue", function()
        local Q = ol.linalg.qr(ol.rng(1):normal { 300, 300 })
        local values = ol.concat { { -2, -2, -2, -1, -1 }, ol.linspace(1, 5, 295) }
        local H = (Q * values):dot(Q:transpose())
        for k = 1, 6 do
          check(values:slice(1, k), H, { k = k })
        end
      end)
    end)
  end

  it("finds copies below a crowd that could not be resolved", function()
    local diagonal = ol.concat { { -3, -3, -3, -1 }, ol.linspace(1, 2, 50000) }
    local f, x = separable(diagonal)
    local result = ol.spectrum(f, x, { k = 4, vectors = false, max_products = 200 })
    assert.all_near({ -3, -3, -3, -1 }, result.values, 1e-10)
    assert.is_nil(result.vectors)
  end)

  it("meets its tolerance through restarts, at any scale", function()
    for _, scale in ipairs { 1e-12, 1e12 } do
      local f, x = separable(scale * ol.range(1, 3000))
      local result = ol.spectrum(f, x, { k = 2, tol = 1e-6 })
      assert.all_near({ 1, 2 }, result.values / scale, 1e-9)
      assert.is_true((result.residuals / result.values):max() <= 1e-6)
    end
  end)

  it("orders the entries of a structured point as flatten does", function()
    local result = ol.spectrum(function(p)
      return p.b ^ 2 - (p.a ^ 2):sum()
    end, { b = 0, a = { 0 } })
    assert.all_near({ { 1, 0 }, { 0, 1 } }, result.vectors, 0)
    assert.equal("spectrum: 2 of 2 eigenvalues, -2 to 2", tostring(result))
  end)

  it("refuses a black box whose Hessian is not symmetric", function()
    local function skewed(_, v)
      return ol.cumsum(v)
    end
    local function triangle()
      return { { 1, 0 }, { 1, 1 } }
    end
    for _, analyze in ipairs { ol.spectrum, ol.classify, ol.spectral_density } do
      for field, wrong in pairs { hvp = skewed, hessian = triangle } do
        assert.error_matches(function()
          analyze(ol.problem { value = ol.sum, grad = ol.sin, [field] = wrong }, { 0, 0 })
        end, "not symmetric")
      end
    end
  end)

  it("says why it has no answer", function()
    local f, x = separable(ol.linspace(1, 2, 30000))
    local function refuses(cause, problem, point, options)
      assert.error_matches(function()
        ol.spectrum(problem, point, options)
      end, cause)
    end
    refuses("did not converge in 30 products", f, x, { k = 1, max_products = 30 })
    refuses("too large", f, x)
    refuses("only 30000 eigenvalues", f, x, { k = 30001 })
    refuses("Hessian is not finite", function(y)
      return y ^ 1.5
    end, 0)
  end)
end)

describe("spectral_density", function()
  it("weighs each eigenvalue by how often it occurs", function()
    local density = ol.spectral_density(separable(ol.concat { ol.full(100, -1), ol.full(300, 2) }))
    assert.near(0.25, (density.weights * density.nodes:lt(0)):sum(), 1e-12)
    assert.near(1, density.weights:sum(), 1e-12)
    assert.near(500, density.trace, 1e-9)
    assert.all_near(density.nodes:sort(), density.nodes, 0)
  end)

  it("is exact on a small problem", function()
    local density = ol.spectral_density(quadratic(ol.tensor { { 1, 2 }, { 2, 1 } }))
    assert.all_near({ -1, 3 }, density.nodes, 1e-14)
    assert.all_near({ 0.5, 0.5 }, density.weights, 0)
    assert.near(2, density.trace, 1e-14)
  end)

  it("matches the moments of a dense matrix", function()
    local A = ol.rng(2):normal { 300, 300 }
    local H = (A + A:transpose()) / 30 + ol.eye(300)
    local density = ol.spectral_density(quadratic(H))
    assert.near(H:trace(), density.trace, 4 * density.trace_error)
    assert.is_true(density.trace_error < 0.02 * H:trace())
    assert.near(1, (density.weights * density.nodes ^ 2):sum() * 300 / (H ^ 2):sum(), 0.04)
  end)
end)
