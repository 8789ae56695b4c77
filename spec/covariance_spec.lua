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

describe("covariance of a likelihood", function()
  local y = ol.tensor { 1, 3, 2, 6, 3 } -- The mean is 3, and the mean squared deviation 2.8.
  local best = { mean = 3, sd = 2.8 ^ 0.5 }

  local function gaussian(p, values)
    return ol.log(p.sd) + (((values or y) - p.mean) / p.sd) ^ 2 / 2
  end

  local function total(p)
    return gaussian(p):sum()
  end

  local function of(problem, x)
    return ol.covariance(problem, x, { likelihood = true })
  end

  it("gives a Gaussian's textbook errors, for each kind of problem", function()
    local expected = { mean = (2.8 / 5) ^ 0.5, sd = (2.8 / 10) ^ 0.5 }
    assert.all_near(expected, of(total, best).stderr, 1e-14)
    assert.matches("\n  stderr  {mean = 0%.7483%d+, sd = 0%.5291%d+}$", tostring(of(total, best)))
    assert.all_near(
      expected,
      of(ol.finite_sum { data = { y }, loss = gaussian }, best).stderr,
      1e-14
    )
    assert.all_near(expected, of(ol.problem { value = total }, best).stderr, 1e-5)
  end)

  it("gives the errors of a 2 by 2 table's log odds, in any units", function()
    -- With the counts a, b and c, d, their variances are 1/a + 1/b, and that plus 1/c + 1/d.
    for _, unit in ipairs { 1, 1e-9 } do
      local group = unit * ol.tensor({ 0, 0, 0, 1, 1, 1, 1, 1 }):reshape { 8, 1 }
      local model = ol.problems.logistic(group, { 1, 0, 0, 1, 1, 1, 1, 0 }, { intercept = true })
      local fit = of(model, { math.log(8) / unit, -math.log(2) })
      local units = ol.tensor { unit, 1 }
      assert.all_near(
        { { 2.75, -1.5 }, { -1.5, 1.5 } },
        fit.covariance * ol.outer(units, units),
        1e-12
      )
      assert.same({ rank = 2 }, { rank = fit.rank, dof = fit.dof, std = fit.residual_std })
    end
  end)

  it("does not claim to know what the data leave open, also after a loose fit", function()
    local function product(p)
      return total { mean = p[1] * p[2], sd = p[3] }
    end
    for _, miss in ipairs { 0, 1e-8, -1e-8, 1e-4, -1e-4 } do
      local fit = of(product, { 2, 1.5 + miss, best.sd, 7 })
      assert.equal(2, fit.rank)
      assert.all_near({ math.huge, math.huge, 0.28 ^ 0.5, math.huge }, fit.stderr, 1e-6)
    end
    local function laplace(p)
      return (ol.log(p.sd) + (y:slice(1, 4) - p.mean):abs() / p.sd):sum()
    end
    assert.equal(math.huge, of(laplace, { mean = 2.5, sd = 1.5 }).stderr.mean)
  end)

  it("refuses a point where the Hessian does not give them", function()
    local off = { mean = 3.3, sd = best.sd } -- by 0.3 / sqrt(2.8 / 5) standard errors
    local stream = ol.stochastic { sample = os.clock, loss = total }
    for pattern, arguments in pairs {
      ["0%.4 standard errors from the minimum"] = { total, off },
      ["0%.4 standard errors"] = { ol.finite_sum { data = { y }, loss = gaussian }, off },
      ["no minimum"] = { math.cos, 0 },
      ["not finite"] = { total, { mean = 3, sd = 0 } },
      ["a stream"] = { stream, best },
    } do
      assert.error_matches(function()
        of(table.unpack(arguments))
      end, pattern)
    end
  end)
end)
