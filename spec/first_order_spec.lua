local ol = require "optlua"
require "optlua.busted"

local function chain(x)
  local head, tail = x:slice(1, -2), x:slice(2, -1)
  return (100 * (tail - head ^ 2) ^ 2 + (1 - head) ^ 2):sum()
end

local function half_square(x)
  return x ^ 2 / 2
end

local function with(options, extra)
  for key, value in pairs(options) do
    extra[key] = value
  end
  return extra
end

local function after_steps(options, x, g, steps)
  local optimizer = ol.optimizer(options)
  for _ = 1, steps or 1 do
    optimizer:step(x, g)
  end
  return x
end

-- torch.optim after 50 steps on `chain` from (-1.2, 1, 0.5).
local trajectories = {
  {
    options = { method = "sgd", lr = 1e-4 },
    x = { -0.9196436947872448, 0.8297889249521768, 0.6605028348337083 },
  },
  {
    options = { method = "momentum", lr = 1e-4, momentum = 0.9 },
    x = { -0.8219736124598994, 0.7032564646586152, 0.5315190741368568 },
  },
  {
    options = { method = "nesterov", lr = 1e-4, momentum = 0.9 },
    x = { -0.8539639094543793, 0.7460520660304499, 0.5690754110136204 },
  },
  {
    options = { method = "adagrad", lr = 0.1 },
    x = { -0.9135889018275565, 0.8436679037394292, 0.7150686678530447 },
  },
  {
    options = { method = "rmsprop", lr = 0.01 },
    x = { -0.912391245491322, 0.8414819508319203, 0.7113815759356962 },
  },
  {
    options = { method = "adadelta", lr = 1 },
    x = { -1.059012383915749, 0.8984230373181658, 0.6281742469413398 },
  },
  {
    options = { method = "adam", lr = 0.01 },
    x = { -0.9000166242678317, 0.853219755864733, 0.7473671482915615 },
  },
  {
    options = { method = "amsgrad", lr = 0.01, beta2 = 0.9 },
    x = { -0.9081395727336504, 0.8540693449013953, 0.7368286472573927 },
  },
  {
    options = { method = "adamw", lr = 0.01, weight_decay = 0.1 },
    x = { -0.870672327513055, 0.8162077616525121, 0.6958116548043389 },
  },
}

describe("an update rule", function()
  for _, case in ipairs(trajectories) do
    it(case.options.method .. " follows PyTorch, in the driver and in an optimizer", function()
      local r = ol.minimize(chain, { -1.2, 1, 0.5 }, with(case.options, { max_iter = 50, tol = 0 }))
      assert.all_near(case.x, r.x, 1e-10)
      for dtype, tol in pairs { float64 = 1e-10, float32 = 1e-4 } do
        local x, optimizer, grad =
          ol.tensor({ -1.2, 1, 0.5 }, dtype), ol.optimizer(case.options), ol.grad(chain)
        for _ = 1, 50 do
          optimizer:step(x, grad(x))
        end
        assert.all_near(case.x, x, tol)
      end
    end)
  end

  it("has each form of momentum", function()
    -- Two steps on x^2 / 2 from 1, by hand.
    for _, case in ipairs {
      { 0.76, { method = "momentum" } },
      { 0.8775, { method = "momentum", form = "average" } },
      { 0.6975, { method = "nesterov" } },
      { 0.843125, { method = "nesterov", form = "average" } },
      { 0.765, { method = "nesterov", lookahead = true } },
      { 0.87875, { method = "nesterov", lookahead = true, form = "average" } },
    } do
      local options = with(case[2], { lr = 0.1, momentum = 0.5, max_iter = 2 })
      assert.near(case[1], ol.minimize(half_square, 1, options).x, 1e-15)
    end
  end)

  it("adds eps outside the root", function()
    assert.near(-0.05, after_steps({ method = "adam", lr = 0.1 }, { 0 }, { 1e-8 })[1], 1e-15)
    assert.near(
      -0.316128,
      after_steps({ method = "rmsprop", lr = 0.1, decay = 0.9 }, { 0 }, { 1e-4 })[1],
      1e-6
    )
  end)

  it("can go without bias correction", function()
    local options =
      { method = "adam", lr = 1, beta1 = 0.5, beta2 = 0.99, eps = 0, bias_correction = false }
    assert.near(-5, after_steps(options, { 0 }, { 3 })[1], 1e-14)
  end)

  it("adds weight decay to the gradient, except in adamw", function()
    assert.near(
      1.8,
      after_steps({ method = "sgd", lr = 0.1, weight_decay = 0.5 }, { 2 }, { 1 })[1],
      1e-15
    )
    assert.near(
      1.9,
      after_steps({ method = "adamw", lr = 0.1, weight_decay = 0.5 }, { 2 }, { 0 })[1],
      1e-15
    )
  end)

  it("does not move with g = 0 and eps = 0", function()
    for _, method in ipairs { "adagrad", "rmsprop", "adadelta", "adam", "amsgrad" } do
      assert.all_near(
        ol.ones(20),
        after_steps({ method = method, eps = 0 }, ol.ones(20), ol.zeros(20), 3),
        0
      )
    end
  end)

  it("keeps many float32 unknowns in float32, with the usual tests", function()
    local start = ol.linspace(1, 2, 20000):astype "float32"
    local function f(x)
      return (x - x:log()):sum()
    end
    local x, adam, grad = start:copy(), ol.optimizer { lr = 0.01 }, ol.grad(f)
    for _ = 1, 40 do
      adam:step(x, grad(x))
    end
    local path, options = require("spec.support").temp_path ".npz", { method = "adam", lr = 0.01 }
    for _, budget in ipairs { 16, 21, 40 } do
      local r = ol.minimize(f, start, with(options, { max_iter = budget, checkpoint = path }))
      assert.equal(budget == 40, (r.x - x):norm() == 0)
    end

    local r = ol.minimize(f, start, { method = "gd", lr = 1, tol = 0.1 })
    local before = ol.minimize(f, start, { method = "gd", lr = 1, max_iter = r.iterations - 1 })
    assert.is_true(r.converged and r.grad_norm <= 0.1 and before.grad_norm > 0.1)
    assert.converged(ol.minimize(f, start, { method = "gd", lr = 1, certify = false }))
    for _, budget in ipairs { 3, 100 } do
      r = ol.minimize(f, start, {
        method = "gd",
        max_iter = budget,
        lr = function(t)
          return t < 3 and 0.5 or 50
        end,
      })
      assert.equal("nonfinite", r.status)
      assert.near(1.75 - 0.5 * (1 - 1 / 1.75), r.x[#start], 1e-6)
    end
  end)

  it("counts past 2^24 steps in float32", function()
    local problem = function(x)
      return x:sum()
    end
    local s = ol.solver(
      problem,
      ol.zeros(1, "float32"),
      { method = "adam", max_iter = 2 ^ 24 + 3, tol = 0 }
    )
    s:step(math.maxinteger)
    assert.equal(2 ^ 24 + 3, s.iteration)
  end)
end)

describe("ol.optimizer", function()
  it("updates tables, lists and views as it does one vector", function()
    local options = { method = "amsgrad", lr = 0.1 }
    local flat = after_steps(options, ol.tensor { 1, 2, 3, 4 }, { 4, -3, 0, 1 }, 3)
    local expected = { a = flat:slice(1, 2), b = flat:slice(3, 4) }
    local g = { a = ol.tensor { 4, -3 }, b = ol.tensor { 0, 1 } }
    local matrix = ol.tensor { { 1, 3 }, { 2, 4 } }
    assert.all_near(
      expected,
      after_steps(options, { a = ol.tensor { 1, 2 }, b = ol.tensor { 3, 4 } }, g, 3),
      0
    )
    assert.all_near(expected, after_steps(options, { a = { 1, 2 }, b = { 3, 4 } }, g, 3), 0)
    after_steps(options, { a = matrix:column(1), b = matrix:column(2) }, g, 3)
    assert.all_near(flat, matrix:transpose():reshape(4), 0)
  end)

  it("updates long vectors whole", function()
    local g = ol.rng(1):normal(50003, "float32")
    local x = after_steps({ method = "adam", lr = 0.5, eps = 0 }, ol.zeros(#g, "float32"), g, 2)
    assert.is_true((x + g:sign()):abs():max() < 1e-5)
  end)

  it("takes a gradient that overlaps x as it was before the step", function()
    local t = ol.range(1, 41):astype "float64"
    after_steps({ method = "sgd", lr = 1 }, t:slice(2, 41), t:slice(1, 40))
    assert.all_near(ol.ones(41), t, 0)
  end)

  it("takes a gradient made of x's other leaves as they were", function()
    local a, b = ol.tensor { 1, 2 }, ol.tensor { 10, 20 }
    ol.optimizer({ method = "sgd", lr = 0.5 }):step({ a, b }, { b, a }) -- that of a:dot(b)
    assert.same({ { -4, -8 }, { 9.5, 19 } }, { a:totable(), b:totable() })
  end)

  it("refuses tied weights rather than lose one's update", function()
    local w, g = ol.ones { 2, 2 }, ol.ones { 2, 2 }
    assert.error_matches(function()
      ol.optimizer({ method = "adam" }):step({ w, w:transpose() }, { g, g })
    end, "share elements")
  end)

  it("says how to change its step length", function()
    assert.error_matches(function()
      ol.optimizer({ method = "adam" }).lr = 0.1
    end, "make its `lr` a function")
  end)

  it("follows a schedule and a set", function()
    local options = { method = "sgd", lr = ol.schedule.inverse(6), set = ol.sets.box(-20, 20) }
    assert.all_near({ -11, 20 }, after_steps(options, { 0, 0 }, { 1, -3 }, 3), 1e-15)
  end)

  it("refuses what it cannot do, and leaves x alone", function()
    local optimizer, x = ol.optimizer { method = "sgd", lr = 1 }, { a = ol.ones(2), b = ol.ones(2) }
    assert.error_matches(function()
      optimizer:step(x, { a = ol.ones(2), b = ol.ones(3) })
    end, "the gradient has shape {3}")
    assert.all_near({ 1, 1 }, x.a, 0)
    assert.equal(0, optimizer.iteration)
    assert.error_matches(function()
      ol.optimizer():step(1, 1)
    end, "cannot be updated in place")
    assert.error_matches(function()
      ol.optimizer { method = "lbfgs" }
    end, "needs the objective")
    assert.error_matches(function()
      ol.optimizer { method = "gd" }
    end, "needs an `lr`")
  end)
end)

describe("ol.schedule", function()
  it("counts iterations from 1", function()
    local schedule = ol.schedule
    for _, case in ipairs {
      { schedule.inverse_sqrt(2), { 2, math.sqrt(2), 2 / math.sqrt(3), 1 } },
      { schedule.inverse(12), { 12, 6, 4, 3 } },
      { schedule.cosine(2, 2), { 2, 1, 0, 0 } },
      { schedule.step(8, 2, 0.5), { 8, 8, 4, 4 } },
      { schedule.warmup(3, 6), { 2, 4, 6, 6 } },
      { schedule.warmup(2, schedule.inverse(12)), { 6, 6, 4, 3 } },
    } do
      assert.all_near(case[2], { case[1](1), case[1](2), case[1](3), case[1](4) }, 1e-15)
    end
    assert.equal("warmup(2, inverse(0.5))", tostring(schedule.warmup(2, schedule.inverse(0.5))))
  end)
end)

describe("agd", function()
  local curvatures = ol.linspace(1e-3, 1, 50)
  local function quadratic(x)
    return (curvatures * x ^ 2):sum() / 2
  end

  it("takes the steps of FISTA", function()
    local x, y, t = 1, 1, 1
    for _ = 1, 20 do
      local x_next, t_next = 0.9 * y, (1 + math.sqrt(1 + 4 * t * t)) / 2
      x, y, t = x_next, x_next + (t - 1) / t_next * (x_next - x), t_next
    end
    assert.near(
      x,
      ol.minimize(half_square, 1, { method = "agd", lr = 0.1, max_iter = 20 }).x,
      1e-15
    )
  end)

  it("is far faster than gd with mu or restarts", function()
    local function iterations(options)
      local r = ol.minimize(quadratic, ol.ones(50), with(options, { tol = 1e-10 }))
      assert.converged(r)
      return r.iterations
    end
    local plain = iterations { method = "gd", lr = 1 }
    assert.is_true(iterations { method = "agd", lr = 1, mu = 1e-3 } < plain / 15)
    assert.is_true(iterations { method = "agd", lr = 1, restart = true } < plain / 15)
    assert.is_true(iterations { method = "agd", restart = true } < plain / 15)
  end)
end)

describe("lbfgs", function()
  it("steps along the direction of the BFGS formula", function()
    local s = ol.solver(chain, ol.linspace(-1, 1, 11), { method = "lbfgs", memory = 3 })
    local grad, pairs_held = ol.grad(chain), {}
    for _ = 1, 12 do
      local x, H = s.x, ol.eye(11)
      local newest = pairs_held[#pairs_held]
      H = newest and H * (newest.s:dot(newest.y) / newest.y:dot(newest.y)) or H
      for i = math.max(#pairs_held - 2, 1), #pairs_held do
        local step, change = pairs_held[i].s, pairs_held[i].y
        local V = ol.eye(11) - step:outer(change) / step:dot(change)
        H = V:dot(H):dot(V:transpose()) + step:outer(step) / step:dot(change)
      end
      s:step()
      local expected, taken = -H:dot(grad(x)), s.x - x
      assert.all_near(expected / expected:norm(), taken / taken:norm(), 1e-10)
      assert.is_true(math.abs(grad(s.x):dot(taken)) <= -0.9 * grad(x):dot(taken))
      table.insert(pairs_held, { s = taken, y = grad(s.x) - grad(x) })
    end
  end)
end)

describe("ol.define_method", function()
  -- Definitions last for the whole process, and other specs loop over the methods.
  local function output_of(source)
    return require("spec.support").output_of([[
      local ol = require "optlua"
      local function f(x) return ((x - 1) ^ 2):sum() end
      ol.define_method {
        name = "ball", options = { lr = 0.1, beta = 0.5 }, proximal = true,
        init = function(x) return { m = 0 * x } end,
        step = function(x, state, oracle, options)
          state.m = options.beta * state.m + oracle:grad(x, oracle:sample())
          return oracle:prox(x - options.lr * state.m, options.lr / (1 - options.beta))
        end,
      }
    ]] .. source)
  end

  it("gets the driver, the counters and the history", function()
    local printed = output_of [[
      local options = { method = "ball", lr = ol.schedule.inverse(0.3), max_iter = 9 }
      options.prox = ol.prox.l1(0.5)
      local own = ol.minimize(f, { 0, 3 }, options)
      options.method, options.momentum = "momentum", 0.5
      local built_in = ol.minimize(f, { 0, 3 }, options)
      local gap = (own.history.x - built_in.history.x):norm()
      print(gap < 1e-14, own.evals.grad, table.remove(ol.methods()))
      print(ol.minimize(f, { 0, 3 }, { method = "ball" }).point.kind)
    ]]
    assert.equal("true\t9\tball\nminimum\n", printed)
  end)

  it("refuses misuse", function()
    local printed = output_of [[
      local kept
      local function step(x, _, oracle)
        kept = oracle
        return x:slice(1, 1)
      end
      ol.define_method { name = "short", step = step }
      print(select(2, pcall(ol.minimize, f, { 0, 3 }, { method = "short" })))
      print(select(2, pcall(kept.grad, kept, { 0, 3 })))
      print(select(2, pcall(ol.minimize, f, { 0, 3 }, { method = "short", set = ol.sets.ball(1) })))
      print(select(2, pcall(ol.minimize, f, { 0, 3 }, { method = "ball", beta = "high" })))
      print(select(2, pcall(ol.define_method, { name = "adam", step = print })))
      print(select(2, pcall(ol.define_method, { name = "x", stpe = print })))
    ]]
    assert.matches(
      "2 entries, got shape {1}.*only its own method.*cannot honor"
        .. ".*'beta' must be a number.*built%-in.*mean 'step'",
      printed
    )
  end)
end)
