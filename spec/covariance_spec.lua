local ol = require "optlua"
require "optlua.busted"

describe("covariance", function()
  local t, y = ol.tensor { 0, 1, 2, 3 }, ol.tensor { 1, 3, 2, 6 }

  it("gives the textbook errors of a line, in the structure of x", function()
    -- The fit 0.9 + 1.4 t leaves squares that sum to 4.2, and (J'J)^-1 is {{0.7, -0.3}, {-0.3, 0.2}}.
    for _, unit in ipairs { 1, 1e-30 } do
      local line = ol.least_squares(function(p)
        return p.a + p.b * unit * t - y
      end)
      local fit = ol.covariance(line, { a = 0.9, b = 1.4 / unit })
      local units = ol.tensor { 1, unit }
      assert.same({ 2, 2 }, { fit.rank, fit.dof })
      assert.all_near(
        2.1 * ol.tensor { { 0.7, -0.3 }, { -0.3, 0.2 } },
        fit.covariance * ol.outer(units, units),
        1e-13
      )
      assert.all_near({ 1.47 ^ 0.5, 0.42 ^ 0.5 }, { fit.stderr.a, fit.stderr.b * unit }, 1e-13)
      assert.near(2.1 ^ 0.5, fit.residual_std, 1e-13)
    end
  end)

  it("does not claim to know what the data leave open", function()
    local product = ol.least_squares(function(p)
      return p[1] + p[2] * p[3] * t - y
    end)
    local fit = ol.covariance(product, { 0.9, 2, 0.7 })
    assert.same({ 2, 2 }, { fit.rank, fit.dof })
    assert.near(1.47 ^ 0.5, fit.stderr[1], 1e-13)
    assert.same({ math.huge, math.huge }, { fit.stderr[2], fit.stderr[3] })
    local exact = ol.covariance(ol.least_squares(ol.sin), { 0, 0 })
    assert.same({ 0, math.huge }, { exact.dof, exact.stderr[1] })
  end)

  it("refuses other problems, and residuals that are not finite", function()
    assert.error_matches(function()
      ol.covariance(ol.sum, { 1, 2 })
    end, "ol.least_squares")
    assert.error_matches(function()
      ol.covariance(ol.least_squares(ol.log), { 1, -2 })
    end, "NaN at entry 2")
  end)
end)

describe("covariance of a float32 fit", function()
  it("keeps its rank, however many rows it has", function()
    local t = ol.linspace(1000, 1001, 200000):astype "float32"
    local fit = ol.least_squares(function(p)
      return p[1] + p[2] * t - (7 * t):sin()
    end)
    local found = ol.covariance(fit, ol.zeros(2, "float32"))
    assert.equal(2, found.rank)
    assert.near(1, found.stderr[2] / (found.residual_std * math.sqrt(12 / #t)), 1e-3)
  end)
end)
