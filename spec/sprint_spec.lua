-- With tol = 0, an update rule runs ahead of the driver's tests. Nothing may show it.
local ol = require "optlua"

local function chain(x)
  local head, tail = x:slice(1, -2), x:slice(2, -1)
  return (100 * (tail - head ^ 2) ^ 2 + (1 - head) ^ 2):sum()
end

-- Checks a run against one that is taken a step at a time, and returns its result.
local function run_both_ways(f, x0, options)
  options.tol, options.record = 0, options.record or 1000
  local whole, stepped = ol.solver(f, x0, options), ol.solver(f, x0, options)
  whole:step(math.maxinteger)
  for _ = 1, whole.iteration + 2 do
    stepped:step(1)
  end
  local a, b = whole:result(), stepped:result()
  for _, field in ipairs { "status", "message", "iterations", "value", "grad_norm", "evals" } do
    assert.same(b[field], a[field], field)
  end
  assert.same(b.x:totable(), a.x:totable())
  assert.same(b.history.value:totable(), a.history.value:totable())
  return a
end

describe("a run with tol = 0", function()
  for _, method in ipairs { "gd", "sgd", "adagrad", "rmsprop", "adadelta", "adam", "amsgrad" } do
    it("has the bits of single steps: " .. method, function()
      local options = { method = method, lr = 1e-4, max_iter = 700, record = 300 }
      assert.equal(700, run_both_ways(chain, ol.linspace(-1, 0, 21), options).iterations)
    end)
  end

  it("follows a schedule and a budget of epochs", function()
    local options = { method = "adam", lr = ol.schedule.cosine(1e-2, 500), epochs = 333 }
    assert.equal(333, run_both_ways(chain, ol.linspace(-1, 0, 9), options).iterations)
  end)

  it("stops at the first value that overflows", function()
    -- Each step multiplies x by -2, and 4^512 is the first square past the range.
    local r = run_both_ways(function(x)
      return (x ^ 2):sum()
    end, ol.tensor { 1 }, { method = "gd", lr = 1.5, max_iter = 1000 })
    assert.same({ "nonfinite", 512 }, { r.status, r.iterations })
  end)

  it("stops in a narrow gap of the domain, where the gradient is finite", function()
    local r = run_both_ways(function(x)
      return (0 * ((x - 300):abs() - 0.5):log() - x):sum()
    end, ol.tensor { 0 }, { method = "gd", lr = 1, max_iter = 1000 })
    assert.same({ "nonfinite", 300 }, { r.status, r.iterations })
  end)

  for name, gap in pairs {
    ["a root"] = function(x)
      return ((x - 300) ^ 2 - 0.25):sqrt()
    end,
    ["a root without a derivative"] = function(x)
      return ol.stop_gradient(((x - 300) ^ 2 - 0.25):sqrt())
    end,
    ["the logarithm of a square"] = function(x)
      return -((x - 300) ^ 2):log()
    end,
    ["the logarithm of a square plus a negative number"] = function(x)
      return ((x - 300) ^ 2 + -0.25):log()
    end,
    ["an infinite penalty"] = function(x)
      return ol.where(x:eq(300), math.huge, 0)
    end,
    ["a table of values"] = function(x)
      return ol.tensor({ 0, 0 / 0 }):take(x:eq(300) + 1)
    end,
    ["a quotient"] = function(x)
      return 1 / (x - 300)
    end,
  } do
    it("stops in the gap of " .. name, function()
      local r = run_both_ways(function(x)
        return (1e-30 * gap(x) - x):sum()
      end, ol.tensor { 0 }, { method = "gd", lr = 1, max_iter = 1000 })
      assert.same({ "nonfinite", 300 }, { r.status, r.iterations })
    end)
  end

  it("takes each branch as it comes", function()
    local r = run_both_ways(function(x)
      return x[1] < 200 and -x[1] or -2 * x[1]
    end, ol.tensor { 0 }, { method = "gd", lr = 1, max_iter = 500 })
    assert.equal(200 + 2 * 300, r.x[1])
  end)

  it("calls a function with effects once for each point", function()
    local calls = 0
    local r = ol.minimize(function(x)
      calls = calls + 1
      return chain(x)
    end, ol.zeros(3), { method = "adam", tol = 0, max_iter = 200, record = 1000 })
    assert.equal(r.evals.grad, calls)
  end)
end)
