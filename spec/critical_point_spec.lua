local ol = require "optlua"
require "optlua.busted"

describe("critical_point", function()
  local function egg_box(x)
    return ol.cos(x):sum()
  end

  it("finds the nearby stationary point of each index, at any scale", function()
    for kind, expected in pairs {
      maximum = { 0, 0 },
      saddle = { 0, math.pi },
      minimum = { math.pi, math.pi },
    } do
      for _, scale in ipairs { 1, 1e-12, 1e12 } do
        local result = ol.critical_point(function(x)
          return scale * egg_box(x)
        end, ol.tensor(expected) + ol.tensor { 0.7, -0.5 })
        assert.converged(result)
        assert.all_near(expected, result.x, 1e-12)
        assert.equal(kind, result.point.kind)
      end
    end
  end)

  it("is not held up by bad scaling or a singular Hessian", function()
    local scaled = ol.critical_point(function(x)
      return 1e8 * (x[1] - 1) ^ 2 - 1e-8 * (x[2] - 2) ^ 2
    end, { 0, 0 })
    assert.converged(scaled)
    assert.all_near({ 1, 2 }, scaled.x, 1e-10)
    local monkey = ol.critical_point(function(x)
      return x[1] ^ 3 - 3 * x[1] * x[2] ^ 2
    end, { 1, 0.5 })
    assert.converged(monkey)
    assert.same({ "saddle", 3 }, { monkey.point.kind, monkey.point.order })
  end)

  it("stalls where the gradient is least but not zero", function()
    local result = ol.critical_point(function(x)
      return x ^ 3 + x
    end, 2)
    assert.equal("stalled", result.status)
    assert.all_near({ 0, 1 }, { result.x, result.grad_norm }, 1e-3)
    assert.equal("stalled", ol.critical_point(ol.sum, { 1, 2 }).status)
  end)

  it("finds each eigenvector of a quadratic on a sphere", function()
    local weights = ol.tensor { 10, 20, 40 }
    for i = 1, 3 do
      local result = ol.critical_point(function(x)
        return (weights * x ^ 2):sum()
      end, ol.eye(3)[i] + 0.15, { set = ol.sets.sphere(1) })
      assert.converged(result)
      assert.all_near(ol.eye(3)[i], result.x, 1e-12)
      assert.equal(i - 1, result.point.index)
    end
  end)

  it("works from products alone on a large problem", function()
    local rng = ol.rng(1)
    local expected = math.pi * rng:uniform(5000):lt(0.5)
    local result = ol.critical_point(egg_box, expected + rng:uniform(5000) - 0.5)
    assert.converged(result)
    assert.all_near(expected, result.x, 1e-12)
    assert.same({ "saddle", 0 }, { result.point.kind, result.evals.hessian })
  end)

  it("refuses options that are for minimizing", function()
    for _, options in ipairs { { method = "gd" }, { lr = 1 }, { set = ol.sets.box(0, 1) } } do
      assert.error_matches(function()
        ol.critical_point(egg_box, { 1, 1 }, options)
      end, (next(options)))
    end
  end)
end)
