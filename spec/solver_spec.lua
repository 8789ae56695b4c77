local ol = require "optlua"
require "optlua.busted"

local function square(x)
  return x ^ 2
end

local function chain(x)
  local head, tail = x:slice(1, -2), x:slice(2, -1)
  return (100 * (tail - head ^ 2) ^ 2 + (1 - head) ^ 2):sum()
end

-- Gradient descent on `square` from 1, which halves x at each step.
local function halving(options)
  options.method, options.lr = "gd", 0.25
  return ol.solver(square, 1, options)
end

describe("ol.minimize", function()
  it("returns the start's structure and leaves the start alone", function()
    local start = { W = ol.ones { 2, 2 }, b = { 1, 2 }, c = 5 }
    local r = ol.minimize(function(p)
      return ((p.W - 2) ^ 2):sum() + (p.b ^ 2):sum() + (p.c + 1) ^ 2
    end, start, { method = "lbfgs" })
    assert.all_near({ W = ol.full({ 2, 2 }, 2), b = { 0, 0 }, c = -1 }, r.x, 1e-12)
    assert.all_near({ W = ol.ones { 2, 2 }, b = { 1, 2 }, c = 5 }, start, 0)
    assert.is_true(r.replayed)
    assert.matches("c = %-1", tostring(r))
  end)

  it("prints ten entries whole, and named fields beside a list", function()
    local function printed(start)
      return tostring(ol.minimize(function()
        return 0
      end, start, { method = "gd" })):match "\n  x +(.-)\n"
    end
    assert.equal("{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}", printed(ol.range(1, 10)))
    assert.equal("{1, 2, 3, 4, 5, 6, ... 11 in all}", printed(ol.range(1, 11)))
    assert.equal("{1, 2, rate = 3}", printed { 1, 2, rate = 3 })
  end)

  it("refuses misuse with its cause", function()
    for pattern, arguments in pairs {
      ["did you mean 'lbfgs'"] = { square, 1, { method = "lbgfs" } },
      ["'Nelder%-Mead'; leave `method` out"] = { square, 1, { method = "Nelder-Mead" } },
      ["'bounds'; there are: .*, set, "] = { square, 1, { bounds = { 0, 1 } } },
      ["'beta1' for method 'lbfgs'"] = { square, 1, { method = "lbfgs", beta1 = 0.5 } },
      ["'lr' must be positive"] = { square, 1, { method = "gd", lr = -1 } },
      ["'beta2' must be at least 0 and below 1"] = { square, 1, { method = "adam", beta2 = 1 } },
      ["'every' must be"] = { square, 1, { every = 0 } },
      ["'callback' must be a function"] = { square, 1, { callback = true } },
      ["cannot be named 'value'"] = { square, 1, { metrics = { value = square } } },
      ["metric 'word' must return a number"] = { square, 1, { metrics = { word = tostring } } },
      ["lr function must return"] = { square, 1, { method = "sgd", lr = function() end } },
      ["start has an entry that is NaN"] = { square, 0 / 0 },
      ["a function or a problem"] = { "square", 1 },
      ["a table of options"] = { square, 1, "adam" },
    } do
      local _, message = pcall(ol.minimize, table.unpack(arguments, 1, 3))
      assert.matches("solver_spec.lua:%d+: .*" .. pattern, message)
    end
  end)

  it("passes on the objective's own error", function()
    local problem = ol.problem {
      value = function()
        error { code = 7 }
      end,
    }
    assert.same({ false, { code = 7 } }, { pcall(ol.minimize, problem, 1) })
  end)

  it("gives the same point on any number of threads, within rounding", function()
    local threads, target = ol.threads(), ol.linspace(1, 2, 40001)
    finally(function()
      ol.threads(threads)
    end)
    for count = 1, 3, 2 do
      ol.threads(count)
      local r = ol.minimize(function(x)
        return (x:exp() - target * x):sum()
      end, ol.zeros(#target), { method = "lbfgs", tol = 1e-8, certify = false })
      assert.is_true((r.x - target:log()):norm() < 1e-8)
    end
  end)
end)

describe("ol.solver", function()
  it("steps until it ends", function()
    local s = halving { max_iter = 4 }
    assert.same({ 1, 0 }, { s.x, s.iteration })
    assert.is_true(s:step())
    assert.same({ 0.5, 1, 2 }, { s.x, s.iteration, s.estimate })
    assert.same({ "stopped", 0.25 }, { s:result().status, s:result().value })
    assert.is_false(s:step(10))
    assert.is_false(s:step())
    assert.same({ 4, "budget" }, { s.iteration, s:run().status })
    assert.matches("gd.*budget at iteration 4", tostring(s))
  end)

  it("gives the bits of a whole run, whatever is looked at between steps", function()
    for _, method in ipairs { "gd", "agd", "adam", "lbfgs" } do
      local options = { method = method, max_iter = 25 }
      local whole, s =
        ol.minimize(chain, ol.zeros(5), options), ol.solver(chain, ol.zeros(5), options)
      local first = s.x
      while s:step() do
        s:result()
      end
      assert.all_near(whole.x, s.x, 0)
      assert.same(whole.evals, s:result().evals)
      assert.all_near(ol.zeros(5), first, 0)
    end
  end)

  it("can go on after an error in its objective", function()
    local broken = false
    local s = ol.solver(function(x)
      assert(not broken, "broken")
      return x ^ 2
    end, 1, { method = "gd", lr = 0.25, max_iter = 3 })
    s:step()
    broken = true
    assert.error_matches(function()
      s:step()
    end, "broken")
    broken = false
    assert.equal(0.125, s:run().x)
  end)

  it("calls back on time, and stops on true alone", function()
    local seen = {}
    local r = halving({
      every = 3,
      callback = function(s)
        seen[#seen + 1] = s.iteration
        return s.iteration == 9 or seen
      end,
    }):run()
    assert.same({ 3, 6, 9 }, seen)
    assert.same({ "stopped", "callback", 2 ^ -9 }, { r.status, r.reason, r.x })
  end)

  it("follows an objective that a callback changes", function()
    local c = 2
    local r = ol.minimize(
      function(x)
        return c * x ^ 2
      end,
      1,
      {
        method = "gd",
        lr = 0.05,
        max_iter = 2,
        callback = function()
          c = 5
        end,
      }
    )
    assert.near(0.8 * 0.5, r.x, 1e-15)

    local shift = 0
    r = ol.minimize(
      function(x)
        return chain(x - shift) + 100 * shift
      end,
      ol.zeros(3),
      {
        method = "lbfgs",
        callback = function(s)
          shift = s.iteration < 5 and 0 or 1
        end,
      }
    )
    assert.converged(r)
    assert.all_near({ 2, 2, 2 }, r.x, 1e-9)
  end)

  it("cannot be entered again while it runs", function()
    for _, call in ipairs { "step", "run" } do
      local s = halving {
        callback = function(solver)
          solver[call](solver)
        end,
      }
      assert.error_matches(function()
        s:run()
      end, "this solver is running")
    end
    local s
    s = halving {
      metrics = {
        inner = function()
          return s:result().value
        end,
      },
    }
    assert.error_matches(function()
      s:run()
    end, "this solver is running")
  end)
end)

describe("the history", function()
  it("has the start and each iterate", function()
    local h = halving({ max_iter = 3 }):run().history
    assert.all_near({ 0, 1, 2, 3 }, h.iteration, 0)
    assert.all_near({ 1, 1 / 4, 1 / 16, 1 / 64 }, h.value, 0)
    assert.all_near({ 2, 1, 0.5, 0.25 }, h.grad_norm, 0)
    assert.all_near({ { 1 }, { 0.5 }, { 0.25 }, { 0.125 } }, h.x, 0)
    assert.is_nil(ol.minimize(chain, ol.zeros(4), { max_iter = 1 }).history.x)
  end)

  it("keeps the iterates of up to three unknowns, or as record_x says", function()
    local function iterates(unknowns, record_x)
      local options = { method = "gd", lr = 0.25, max_iter = 2, tol = 0, record_x = record_x }
      return ol.minimize(function(x)
        return x:dot(x)
      end, ol.ones(unknowns), options).history.x
    end
    assert.same({ 1, 0.5, 0.25 }, iterates(3):column(3):totable())
    assert.same({ 1, 0.5, 0.25 }, iterates(4, true):column(4):totable())
    assert.is_nil(iterates(4) or iterates(3, false))
  end)

  it("records and calls back by the epoch", function()
    local calls = {}
    local r = ol.minimize(ol.problems.linear(ol.eye(6), ol.ones(6)), ol.zeros(6), {
      method = "sgd",
      lr = 0.1,
      batch = 2,
      epochs = 3,
      record = "epoch",
      every = "epoch",
      callback = function(solver)
        table.insert(calls, solver.iteration)
      end,
    })
    assert.same({ { 0, 3, 6, 9 }, { 3, 6, 9 } }, { r.history.iteration:totable(), calls })
  end)

  it("is thinned evenly as it grows", function()
    local h = ol.minimize(square, 1, { method = "sgd", lr = 1e-6, max_iter = 50001 }).history
    local rows = #h.iteration
    assert.is_true(rows > 1000 and rows < 2100)
    assert.same({ 0, 50001 }, { h.iteration[1], h.iteration[rows] })
    assert.all_near(ol.range(0, rows - 2) * h.iteration[2], h.iteration:slice(1, -2), 0)
    assert.all_near((1 - 2e-6) ^ (2 * h.iteration), h.value, 1e-10)
  end)

  it("records what is asked for, off the counters and never thinned", function()
    local r = halving({ max_iter = 5, record = 2, metrics = { root = math.sqrt } }):run()
    assert.all_near({ 0, 2, 4, 5 }, r.history.iteration, 0)
    assert.all_near({ 1, 0.5, 0.25, 2 ^ -2.5 }, r.history.root, 1e-16)
    local options = { method = "agd", lr = 1e-6, max_iter = 3000, tol = 0 }
    local plain = ol.minimize(square, 1, options)
    options.record = 1
    r = ol.minimize(square, 1, options)
    assert.equal(3001, #r.history.value)
    assert.same(plain.evals, r.evals)
  end)
end)

describe("the output", function()
  it("may be the average", function()
    local r = halving({ max_iter = 3, output = "average" }):run()
    assert.near(7 / 24, r.x, 1e-16)
    assert.equal(r.x ^ 2, r.value)
  end)

  it("is what tol applies to", function()
    local r = halving({ output = "average", tol = 0.021 }):run()
    assert.same({ "converged", 96 }, { r.status, r.iterations })
    assert.is_true(r.grad_norm <= 0.021)
  end)

  it("may be the best", function()
    local lengths = { 0.25, 0.25, 3, 0.25 }
    local r = ol.minimize(square, 1, {
      method = "gd",
      max_iter = 4,
      output = "best",
      lr = function(t)
        return lengths[t]
      end,
    })
    assert.equal(0.25, r.x)
  end)

  it("may be drawn uniformly", function()
    local counts = {}
    for seed = 1, 1000 do
      local x = halving({ max_iter = 4, output = "random", seed = seed }):run().x
      counts[x] = (counts[x] or 0) + 1
    end
    for t = 1, 4 do
      assert.near(250, counts[2 ^ -t], 55)
    end
  end)
end)

describe("ol.problem", function()
  local function value(x)
    return math.exp(x[1] * x[2]) + (x[1] - 1) ^ 4 + x[2] ^ 2
  end
  local function grad(x)
    local e = math.exp(x[1] * x[2])
    return { x[2] * e + 4 * (x[1] - 1) ^ 3, x[1] * e + 2 * x[2] }
  end

  it("is called once for each evaluation that is counted", function()
    local calls = { value = 0, grad = 0 }
    local function counting(name, f)
      return function(x)
        calls[name] = calls[name] + 1
        return f(x)
      end
    end
    local problem = ol.problem { value = counting("value", value), grad = counting("grad", grad) }
    local r = ol.minimize(problem, { 0, 0 }, { method = "lbfgs", certify = false })
    assert.same(calls, { value = r.evals.value, grad = r.evals.grad })
    assert.is_false(r.replayed)
    assert.equal(value { 1, 2 }, problem { 1, 2 })
  end)

  it("takes differences for what is missing", function()
    local exact = ol.minimize(value, { 0, 0 }, { method = "lbfgs" })
    for _, given in ipairs { grad, "finite" } do
      local r = ol.minimize(
        ol.problem { value = value, grad = given },
        { 0, 0 },
        { method = "lbfgs" }
      )
      assert.converged(r)
      assert.all_near(exact.x, r.x, 1e-8)
      assert.all_near(exact.point.eigenvalues, r.point.eigenvalues, 1e-5)
    end
  end)

  it("refuses answers of the wrong kind", function()
    for pattern, definition in pairs {
      ["`value` must return one number"] = { value = grad },
      ["`grad` returns has shape {3}"] = {
        value = value,
        grad = function()
          return { 1, 2, 3 }
        end,
      },
      ["`hessian` must return a matrix of shape {2, 2}"] = {
        value = value,
        grad = grad,
        hessian = grad,
      },
    } do
      assert.error_matches(function()
        ol.minimize(ol.problem(definition), { 0, 0 }, { method = "lbfgs" })
      end, pattern)
    end
    assert.error_matches(function()
      ol.problem { value = value, gradient = grad }
    end, "did you mean 'grad'")
  end)

  it("has its gradient checked", function()
    assert.is_true(ol.check_grad(ol.problem { value = value, grad = grad }, { 0.3, -2 }) < 1e-10)
    local doubled = ol.problem {
      value = value,
      grad = function(x)
        return 2 * ol.tensor(grad(x))
      end,
    }
    assert.near(0.5, ol.check_grad(doubled, { 0.3, -2 }), 1e-9)
  end)

  it("has it checked at small scales, near an edge and at a stationary point", function()
    assert.is_true(ol.check_grad(ol.log, 1e-6) < 1e-8)
    assert.is_true(ol.check_grad(function(x)
      return math.sin(1e5 * x)
    end, 1e-5) < 1e-8)
    assert.is_true(ol.check_grad(ol.cos, math.pi) < 1e-6)
  end)
end)
