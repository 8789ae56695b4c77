local ol = require "optlua"
require "optlua.busted"

local inf = math.huge

describe("derivatives at awkward points", function()
  it("see through the square of a norm or an absolute value", function()
    for _, f in ipairs {
      function(x)
        return x:norm() ^ 2
      end,
      function(x)
        local n = x:norm()
        return 0.5 * n * n * 2
      end,
      function(x)
        return (x:abs() ^ 2):sum()
      end,
    } do
      assert.all_near({ 0, 0 }, ol.grad(f) { 0, 0 }, 0)
      assert.all_near({ { 2, 0 }, { 0, 2 } }, ol.hessian(f) { 0, 0 }, 0)
    end
  end)

  it("leak no NaN from a branch or an element that is not used", function()
    local function f(x)
      return ol.where(x:gt(0), x:sqrt(), 3 * x):sum()
    end
    assert.all_near({ 3, 3, 0.25 }, ol.grad(f) { -9, 0, 4 }, 0)
    assert.all_near(ol.diag { 0, 0, -1 / 32 }, ol.hessian(f) { -9, 0, 4 }, 0)
    assert.all_near(
      { 0, 0.25 },
      ol.grad(function(x)
        return x:sqrt()[2]
      end) { -9, 4 },
      0
    )
  end)

  it("show a NaN that is real", function()
    assert.is_true(ol.isnan(ol.grad(function(x)
      return math.sqrt(x * x)
    end)(0)))
  end)

  it("are right for powers at 0", function()
    for _, f in ipairs {
      function(x)
        return x ^ 0 + x ^ 1 + x ^ 2 + x ^ 3
      end,
      function(x)
        return x ^ 0.0 + x ^ 1.0 + x ^ 2.0 + x ^ 3.0
      end,
      function(x)
        return (x ^ ol.tensor { 0, 1, 2, 3 }):sum()
      end,
    } do
      local first = ol.grad(f)
      assert.same(
        { 1, 1, 2, 6 },
        { ol.value_and_grad(f)(0), first(0), ol.grad(first)(0), ol.grad(ol.grad(first))(0) }
      )
    end
    local hessian = ol.jacobian(ol.grad(function(p)
      return p[1] ^ p[2]
    end)) { 2, 0 }
    assert.all_near({ 0.5, 0.5 }, { hessian[1][2], hessian[2][1] }, 1e-15)
  end)

  it("are right for logsumexp at extremes", function()
    local both = ol.value_and_grad(ol.logsumexp)
    for _, case in ipairs {
      { { -inf, 0 }, 0, { 0, 1 } },
      { { 1000, 1000 }, 1000 + math.log(2), { 0.5, 0.5 } },
      { { -inf, -inf }, -inf, { 0, 0 } },
    } do
      local value, gradient = both(case[1])
      assert.equal(case[2], value)
      assert.same(case[3], gradient:totable())
    end
  end)

  it("share a tie", function()
    assert.all_near({ 0.5, 0.5, 0 }, ol.grad(ol.max) { 2, 2, 1 }, 0)
    assert.equal(
      1,
      ol.grad(function(x)
        return ol.maximum(x, x)
      end)(3)
    )
  end)

  it("are right at 0 for smooth functions that are written with math.max", function()
    for source, slope in pairs {
      ["math.max(0, z) + math.log(1 + math.exp(-math.abs(z)))"] = 0.5,
      ["math.max(z, 0) + math.log(1 + math.exp(-math.abs(z)))"] = 0.5,
      ["math.max(z, 0) + math.min(z, 0)"] = 1,
    } do
      assert.equal(slope, ol.grad(load("local z = ...; return " .. source))(0), source)
    end
  end)

  it("stay finite for softplus", function()
    local function f(z)
      return ol.softplus(-z)
    end
    assert.same({ -0.5, 0.25 }, { ol.grad(f)(0), ol.hessian(f)(0) })
    assert.same({ 0, 0, 0 }, { f(800), ol.grad(f)(800), ol.hessian(f)(800) })
    assert.same({ 800, -1, 0 }, { f(-800), ol.grad(f)(-800), ol.hessian(f)(-800) })
  end)

  it("are right for a product with zeros in it", function()
    assert.all_near({ { 0, 3, 0 }, { 3, 0, 0 }, { 0, 0, 0 } }, ol.hessian(ol.prod) { 0, 0, 3 }, 0)
  end)

  it("do not confuse nested variables", function()
    local function f(x)
      return x * ol.grad(function(y)
        return 2 * x + y
      end)(x)
    end
    assert.equal(1, ol.grad(f)(3))
  end)
end)

describe("derivatives", function()
  it("agree with JAX to third order", function()
    local function f(x)
      return (x * math.sin(x[1])):logsumexp() + ol.tanh(x[2] * x[3]) / x:norm() + x[3] ^ x[1]
    end
    local x, v = { 0.7, -1.3, 2.1 }, ol.tensor { 1, 2, -0.5 }
    local value, gradient = ol.value_and_grad(f)(x)
    local hessian = {
      { 0.8832873020357171, -0.02977919915041511, 1.8115956494553438 },
      { -0.029779199150415114, 0.10477420460341637, 0.017593325214195547 },
      { 1.8115956494553438, 0.017593325214195554, -0.01835620163462695 },
    }
    assert.near(3.064736662531767, value, 1e-14)
    assert.all_near(
      { 2.588599161782102, -0.014903338264700514, 1.0993310682605704 },
      gradient,
      1e-14
    )
    assert.all_near(hessian, ol.hessian(f)(x), 1e-14)
    assert.all_near(hessian, ol.jacobian(ol.grad(f))(x), 1e-14)
    assert.all_near(ol.dot(hessian, v), ol.hvp(f, x, v), 1e-14)
    local function curvature(y)
      return v:dot(ol.hessian(f)(y)):dot(v)
    end
    assert.near(-0.3909046798291277, ol.jvp(curvature, x, v), 1e-12)
  end)

  it("come back in the structure of the point", function()
    local function f(p)
      return (p.W:dot(p.v[1]) ^ 2):sum() + p.v[2] ^ 3
    end
    local p = { W = { { 1, 0 }, { 0, 2 } }, v = { ol.tensor { 3, 4 }, 2 } }
    assert.all_near({ W = { { 18, 24 }, { 48, 64 } }, v = { { 6, 32 }, 12 } }, ol.grad(f)(p), 0)
    local flat, unflatten = ol.flatten(p)
    assert.same({ 1, 0, 0, 2, 3, 4, 2 }, flat:totable())
    assert.all_near(p, unflatten(flat), 0)
    assert.equal(12, ol.hessian(f)(p)[7][7])
    assert.all_near(ol.hessian(f)(p):dot(flat), ol.flatten(ol.hvp(f, p, p)), 1e-12)
  end)

  it("keep float32", function()
    local gradient = ol.grad(function(x)
      return (x ^ 2):mean() * x[1]
    end)(ol.tensor({ 1, 3 }, "float32"))
    assert.equal("float32", gradient:dtype())
    assert.all_near({ 6, 3 }, gradient, 0)
  end)

  it("give Jacobians of tall, wide and scalar functions", function()
    assert.all_near(
      { { 3, 2 }, { 1, 0 }, { 0, 0 } },
      ol.jacobian(function(x)
        return { x[1] * x[2], x[1], 7 }
      end) { 2, 3 },
      0
    )
    assert.all_near(
      { { 2, 0, 0 }, { 0, 4, 0 } },
      ol.jacobian(function(x)
        return x:slice(1, 2) ^ 2
      end) { 1, 2, 3 },
      0
    )
    assert.all_near(
      { 1, 6 },
      ol.jacobian(function(x)
        return { x, x ^ 2 }
      end)(3),
      0
    )
    assert.all_near(
      { 2, 12 },
      ol.jvp(function(x)
        return x ^ 2
      end, { 1, 2 }, { 1, 3 }),
      0
    )
  end)

  it("pass extra arguments on", function()
    local gradient = ol.grad(function(x, scale, shift)
      return scale * ((x - shift) ^ 2):sum()
    end)
    local shift = ol.tensor { 1, 1 }
    assert.all_near({ 4, 8 }, gradient({ 2, 3 }, 2, shift), 0)
    assert.all_near({ 6, 12 }, gradient({ 2, 3 }, 3, shift), 0)
    assert.all_near({ 12, 18 }, gradient({ 2, 3 }, 3, shift:fill(0)), 0)
  end)

  it("stop at stop_gradient, and are zero for a constant", function()
    assert.equal(
      3,
      ol.grad(function(x)
        return x * ol.stop_gradient(x)
      end)(3)
    )
    assert.all_near(
      { 0, 0 },
      ol.grad(function()
        return 5
      end) { 1, 2 },
      0
    )
  end)

  it("work on problems", function()
    local problem = ol.least_squares(function(x)
      return { x[1] - 1, x[1] * x[2] }
    end)
    assert.equal(18.5, problem { 2, 3 })
    assert.all_near({ 19, 12 }, ol.grad(problem) { 2, 3 }, 0)
    assert.all_near({ { 10, 12 }, { 12, 4 } }, ol.hessian(problem) { 2, 3 }, 0)
    assert.all_near({ { 10, 12 }, { 12, 4 } }, ol.jacobian(ol.grad(problem)) { 2, 3 }, 0)
    assert.equal(31, ol.jvp(problem, { 2, 3 }, { 1, 1 }))
  end)

  it("are never overwritten by a later call", function()
    local gradient = ol.grad(function(x)
      return x:dot(x)
    end)
    local first = gradient(ol.tensor { 1, 2 })
    gradient(ol.tensor { 5, 6 })
    assert.all_near({ 2, 4 }, first, 0)
  end)

  it("name misuse, with the line", function()
    for pattern, action in pairs {
      ["returned a tensor of shape {2}"] = function()
        ol.grad(function(x)
          return x
        end) { 1, 2 }
      end,
      ["returned nothing"] = function()
        ol.grad(function() end)(1)
      end,
      ["returned a string"] = function()
        ol.grad(function()
          return "1"
        end)(1)
      end,
      ["a function or a problem"] = function()
        ol.grad(3)
      end,
      ["v has shape {1}"] = function()
        ol.hvp(ol.sum, { 1, 2 }, { 1 })
      end,
      ["holds a string"] = function()
        ol.grad(ol.sum) { a = "1" }
      end,
      ["write ol.sqrt"] = function()
        ol.grad(function(x)
          return x:sum():sqrt() + 1
        end) { 1 }
      end,
      ["cannot be differentiated"] = function()
        ol.grad(function(x)
          ol.linalg.qr(x)
        end) { { 1 } }
      end,
    } do
      local ok, message = pcall(action)
      assert.is_false(ok)
      assert.matches("^spec/derivatives_spec.lua:%d+: .*" .. pattern, message)
    end
  end)
end)
