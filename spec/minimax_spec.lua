local ol = require "optlua"
local support = require "spec.support"
require "optlua.busted"

local METHODS = { "gda", "extragradient", "optimistic", "mirror_prox" }
local box, simplex = ol.sets.box(-1, 1), ol.sets.simplex()

local function xy(x, y)
  return x * y
end

local function bilinear(A)
  return function(x, y)
    return x:dot(A:dot(y))
  end
end

local function on_simplices(A, options)
  options.x_set, options.y_set = simplex, simplex
  local m, n = table.unpack(A:shape())
  local r = ol.minimax(bilinear(A), ol.ones(m) / m, ol.ones(n) / n, options)
  return r, r.x:dot(A):max() - A:dot(r.y):min()
end

local function steps(f, x0, y0, count, options)
  options.max_iter, options.tol = count, 0
  return ol.minimax(f, x0, y0, options)
end

describe("a step of a method for games", function()
  it("multiplies |z|^2 on x y by the factor of the theory", function()
    for method, factor in pairs { gda = 1 + 0.3 ^ 2, extragradient = 1 - 0.3 ^ 2 + 0.3 ^ 4 } do
      local r = steps(xy, 1, 2, 25, { method = method, lr = 0.3 })
      assert.near(1, (r.x ^ 2 + r.y ^ 2) / (5 * factor ^ 25), 1e-13)
      assert.same({ "budget", 25, r.x * r.y }, { r.status, r.iterations, r.value })
    end
  end)

  -- From (1, 2) on x y, where the field is (y, -x), with lr = 0.5.
  for name, case in pairs {
    ["gda"] = { { method = "gda" }, 2, { -1.25, 2.5 }, { 0.5, 2.25 } },
    ["alternating gda"] = { { alternate = true }, 2, { -1, 1.5 }, { 0.5, 2 } },
    ["gda with two step lengths"] = { { method = "gda", lr_y = 0.25 }, 1, { 0, 2.25 }, { 1, 2 } },
    ["gda with three steps of y"] = { { y_steps = 3 }, 1, { 0, 3.5 }, { 1, 2 } },
    ["extragradient"] = { {}, 1, { -0.25, 2 }, { 0, 2.5 } },
    ["optimistic"] = { { method = "optimistic" }, 2, { -1.5, 2 }, { -0.75, 2.25 } },
  } do
    it("gives the last and the mean iterate of " .. name, function()
      local options, count, last, mean = table.unpack(case)
      options.lr = 0.5
      local r = steps(xy, 1, 2, count, options)
      assert.same(last, { r.x, r.y })
      local h = r.history
      assert.same(last, { h.x[count + 1][1], h.y[count + 1][1] })
      assert.same(mean, { h.x_average[count + 1][1], h.y_average[count + 1][1] })
      options.output = "average"
      r = steps(xy, 1, 2, count, options)
      assert.same(mean, { r.x, r.y })
    end)
  end

  it("multiplies the weights in mirror_prox, both times from the same point", function()
    local A = ol.tensor { { 3, -1, 0 }, { -2, 4, 1 } }
    local x, y = ol.tensor { 0.5, 0.5 }, ol.ones(3) / 3
    for _ = 1, 5 do
      local u, v = (x:log() - 0.2 * A:dot(y)):softmax(), (y:log() + 0.2 * x:dot(A)):softmax()
      x, y = (x:log() - 0.2 * A:dot(v)):softmax(), (y:log() + 0.2 * u:dot(A)):softmax()
    end
    local r = on_simplices(A, { method = "mirror_prox", lr = 0.2, max_iter = 5 })
    assert.all_near({ x, y }, { r.x, r.y }, 1e-15)
  end)

  it("is what each player's optimizer makes it", function()
    local function f(x, y)
      return (x.w * y):sum() + x.b ^ 2 - (y ^ 4):sum()
    end
    local function x_loss(x, y)
      return (x.w * y):softplus():sum() + x.b
    end
    local options = {
      alternate = true,
      x_loss = x_loss,
      x_optimizer = { method = "adam", lr = 0.1, beta1 = 0.5 },
      y_optimizer = { method = "momentum", lr = ol.schedule.inverse_sqrt(0.1), set = box },
    }
    local x, y = { w = ol.tensor { 1, -2 }, b = 3 }, ol.tensor { 0.5, 0.9 }
    local r = steps(f, x, y, 20, options)
    local x_optimizer, y_optimizer =
      ol.optimizer(options.x_optimizer), ol.optimizer(options.y_optimizer)
    for _ = 1, 20 do
      x_optimizer:step(x, ol.grad(x_loss)(x, y))
      y_optimizer:step(y, -ol.grad(function(v)
        return f(x, v)
      end)(y))
    end
    assert.all_near({ x, y, f(x, y) }, { r.x, r.y, r.value }, 1e-13)
  end)
end)

describe("the mean iterate", function()
  local A, T = ol.rng(1):normal { 6, 8 }, 400
  local _, singular_values = ol.linalg.svd(A)
  local L, reach = singular_values[1], (1 - 1 / 6) + (1 - 1 / 8)
  for method, case in pairs {
    extragradient = { lr = 1 / L, bound = reach / 2 },
    optimistic = { lr = 0.5 / L, bound = reach / 2 },
    mirror_prox = { lr = 1 / A:abs():max(), bound = math.log(48) },
  } do
    it("meets the bound of " .. method, function()
      local options = { method = method, lr = case.lr, max_iter = T, output = "average" }
      local r, gap = on_simplices(A, options)
      assert.is_true(gap <= case.bound / (case.lr * T))
      assert.near(gap, r:gap(), 1e-10)
    end)
  end

  it("is what `tol` tests, if it is to be returned", function()
    local options = { method = "gda", lr = 0.1, x_set = box, y_set = box, output = "average" }
    options.tol = 1e-2
    local r = ol.minimax(xy, 1, 1, options)
    assert.converged(r)
    assert.is_true(math.sqrt(r.x ^ 2 + r.y ^ 2) <= 1e-2)
  end)
end)

describe("ol.minimax without lr", function()
  for _, method in ipairs { "extragradient", "optimistic", "mirror_prox" } do
    it("converges by " .. method .. " at any scale", function()
      for _, scale in ipairs { 1e-12, 1, 1e12 } do
        local r = ol.minimax(function(x, y)
          return scale * (x - 1) * (y + 2)
        end, 3, 3, { method = method })
        assert.converged(r)
        assert.all_near({ 1, -2 }, { r.x, r.y }, 1e-12)
        local A = scale * ol.tensor { { 3, -1, 0, 2 }, { -2, 4, 1, -1 }, { 0, 1, -3, 5 } }
        r = on_simplices(A, { method = method })
        assert.converged(r)
        assert.all_near({ 0.58, 0.38, 0.04 }, r.x, 1e-10)
      end
    end)
  end

  it("converges by gda where the game is strongly convex-concave", function()
    local r = ol.minimax(function(x, y)
      return (x - 1) ^ 2 + x * y - y ^ 2
    end, 5, 5, { method = "gda" })
    assert.converged(r)
    assert.all_near({ 0.8, 0.4 }, { r.x, r.y }, 1e-12)
    assert.equal("nash", r.point.kind)
  end)

  it("converges by gda in the mean on a bounded game", function()
    local options =
      { method = "gda", x_set = box, y_set = box, output = "average", max_iter = 10000 }
    assert.is_true(ol.minimax(xy, 1, 1, options):gap() <= 2 * 1 * 2 / math.sqrt(10000))
  end)

  it("solves an ill-conditioned bilinear game", function()
    local rng = ol.rng(2)
    local A, x, y =
      rng:normal { 12, 12 } * 10 ^ ol.linspace(-3, 3, 12), rng:normal(12), rng:normal(12)
    local r = ol.minimax(function(u, v)
      return (u - x):dot(A:dot(v - y))
    end, ol.zeros(12), ol.zeros(12))
    assert.converged(r)
    assert.all_near({ x, y }, { r.x, r.y }, 1e-7)
  end)

  it("converges where one player's solution is 0, and the other's is not", function()
    local rng = ol.rng(4)
    for _ = 1, 10 do
      local A, b, d = rng:normal { 5, 9 }, rng:normal(5), 10 ^ ol.linspace(-4, 4, 5)
      local r = ol.minimax(bilinear(A), ol.ones(5), ol.ones(9))
      assert.converged(r)
      assert.all_near({ ol.zeros(5), ol.zeros(5) }, { r.x, A:dot(r.y) }, 1e-12)
      assert.converged(ol.minimax(function(x, y)
        return (d * x ^ 2):sum() + (x * d:sqrt()):dot(A:dot(y) - b)
      end, ol.ones(5), ol.ones(9)))
    end
  end)

  it("finishes a badly scaled game by Newton's method, on the face of each kind of set", function()
    local d, outside = 10 ^ ol.linspace(-2, 2, 4), ol.tensor { 0.9, 0.8, -0.7, -2 }
    local ball = ol.sets.ball(1, { 0.1, 0, 0, 0 })
    for _, set in ipairs { box, simplex, ball, ol.sets.l1_ball(2.5) } do
      -- The slope at the solution is the set's normal there, and y's best reply is 0.
      local solution = set:project(outside)
      local r = ol.minimax(function(x, y)
        local miss = d * (x - solution)
        return miss:dot(miss) + (solution - outside):dot(x) + miss:dot(y) - y:dot(y)
      end, ol.zeros(4), ol.ones(4), { x_set = set, max_iter = 2000 })
      assert.converged(r)
      assert.all_near({ solution, ol.zeros(4) }, { r.x, r.y }, 1e-9)
    end
  end)

  it("solves degenerate games, whose players hardly feel some directions", function()
    local sets = { false, box, simplex, ol.sets.ball(1), ol.sets.l1_ball(1) }
    for seed = 1, 60 do
      local rng = ol.rng(seed)
      local x_set, y_set = sets[seed % 5 + 1] or nil, sets[seed // 5 % 5 + 1] or nil
      local P, Q = rng:normal { 7, 7 }, rng:normal { 1, 6 }
      local B = rng:normal { 7, 6 } * 10 ^ (-4 * rng:uniform { 7, 1 })
      local x_best, y_best = rng:normal(7), rng:normal(6)
      x_best, y_best =
        x_set and x_set:project(x_best) or x_best, y_set and y_set:project(y_best) or y_best
      local function unshifted(x, y)
        return (P:dot(x) ^ 4):sum() + x:dot(B:dot(y)) - (Q:dot(y) ^ 2):sum()
      end
      -- Linear terms cancel the gradient at the chosen pair, which makes it a solution.
      local x_slope = 4 * (P:dot(x_best) ^ 3):dot(P) + B:dot(y_best)
      local y_slope = x_best:dot(B) - 2 * Q:dot(y_best):dot(Q)
      local function f(x, y)
        return unshifted(x, y) - x_slope:dot(x) - y_slope:dot(y)
      end
      local options = { x_set = x_set, y_set = y_set, max_iter = 20000, tol = 1e-8 }
      local r = ol.minimax(f, rng:normal(7), rng:normal(6), options)
      assert.converged(r)
      assert.near(f(x_best, y_best), r.value, 1e-7)
    end
  end)

  it("crosses a long flat valley to a solution", function()
    local r = ol.minimax(function(x, y)
      return math.sqrt(1 + (x - 1e7) ^ 2) + 1e-9 * x * y - y ^ 2
    end, 0, 1)
    assert.converged(r)
    assert.all_near({ 1e7, 0.005 }, { r.x, r.y }, 1e-8)
  end)

  it("does not go so far along a slight slope that rounding hides it", function()
    local r = ol.minimax(function(x, y)
      return (x[1] + 0.3 * x[2]) ^ 2 + 1e-7 * x[1] - y ^ 2
    end, { 0, 0 }, 1, { max_iter = 5000 })
    assert.equal("budget", r.status)
  end)

  it("needs steps in proportion to the condition number on a large game", function()
    local d = ol.linspace(0.01, 1, 1000)
    local r = ol.minimax(function(x, y)
      return (d * x * y):sum()
    end, ol.ones(1000), ol.ones(1000), { tol = 1e-6 })
    assert.converged(r)
    assert.is_true(r.iterations < 10000) -- without its restarts, some 500000
  end)

  it("steps back from the edge of the payoff's domain", function()
    local r = ol.minimax(function(x, y)
      return x - ol.log(x) + ol.log(y) - y
    end, 300, 1e-3)
    assert.all_near({ 1, 1 }, { r.x, r.y }, 1e-12)
  end)

  it("is not drawn to a point that a player would leave", function()
    local r = ol.minimax(function(x, y)
      return 1e-2 * (x ^ 2 - 1) ^ 2 - y ^ 2
    end, 1e-6, 2)
    assert.all_near({ 1, 0 }, { r.x, r.y }, 1e-12)
  end)

  it("projects a start that is outside its set", function()
    local r = ol.minimax(xy, 5, -7, { x_set = box, y_set = box, max_iter = 0 })
    assert.same({ 1, -1 }, { r.x, r.y })
    local options = { method = "mirror_prox", x_set = simplex, y_set = simplex }
    r = ol.minimax(bilinear(ol.eye(2)), { 9, 0 }, { 0, 9 }, options)
    assert.all_near({ { 0.5, 0.5 }, { 0.5, 0.5 } }, { r.x, r.y }, 1e-12)
  end)
end)

describe("the status of a game", function()
  it("says that gda diverges, at a finite point", function()
    local r = ol.minimax(xy, 1, 1, { method = "gda", lr = 0.5 })
    assert.same({ "unbounded", "diverged", false }, { r.status, r.reason, r.converged })
    assert.is_true(math.abs(r.value) < math.huge)
    assert.matches("seem to diverge", steps(xy, 1, 1, 200, { method = "gda", lr = 0.2 }).message)
  end)

  it("says that gda cycles", function()
    local options = { method = "gda", lr = 0.1, x_set = box, y_set = box, max_iter = 5000 }
    local r = ol.minimax(xy, 1, 1, options)
    assert.equal("budget", r.status)
    assert.matches("may be cycling", r.message)
    options.method, options.max_iter = "extragradient", 500
    assert.not_matches("cycling", ol.minimax(xy, 1, 1, options).message)
  end)

  it("says that there is no equilibrium", function()
    local r = ol.minimax(function(x, y)
      return x + 2 * y
    end, 0, 1)
    assert.same({ "unbounded", "diverged" }, { r.status, r.reason })
    r = ol.minimax(function(x, y)
      return x - y ^ 2
    end, 1, 2, { max_iter = 1000 })
    assert.matches("not falling", r.message)
  end)

  it("claims nothing at a kink, or below rounding", function()
    local r = ol.minimax(function(x, y)
      return ol.abs(x - 0.3) - ol.abs(y - 0.1)
    end, 1, 2)
    assert.is_true(r.status == "stalled" or r.grad_norm == 0)
    r = ol.minimax(function(x, y)
      return (x - 0.3) ^ 2 + x * y - (y - 0.7) ^ 2 * ol.exp(y)
    end, 0, 0, { tol = 1e-25 })
    assert.is_true(r.status == "stalled" or r.grad_norm == 0)
  end)

  it("names the operation that gave NaN", function()
    for _, method in ipairs(METHODS) do
      local r = ol.minimax(function(x, y)
        return ol.sqrt(x) - y ^ 2
      end, 1, 1, { method = method, lr = 3 })
      assert.same({ "nonfinite", 1 }, { r.status, r.x })
      assert.matches("'sqrt' at .*minimax_spec", r.message)
    end
  end)

  it("tells a stationary point that is no solution", function()
    local r = ol.minimax(function(x, y)
      return y ^ 2 - x ^ 2
    end, 0, 0)
    assert.matches("^converged to a stationary point, not a local minimax point", tostring(r))
  end)

  it("shows that gda reaches a minimax point just if y is the faster", function()
    local function f(x, y)
      return -x ^ 2 + 4 * x * y - y ^ 2
    end
    local r = ol.minimax(f, 1, 1, { method = "gda", lr = 0.01, lr_y = 0.02 })
    assert.same({ "converged", "minimax" }, { r.status, r.point.kind })
    assert.equal(
      "unbounded",
      ol.minimax(f, 1, 1, { method = "gda", lr = 0.02, lr_y = 0.01 }).status
    )
  end)
end)

describe("a game on the driver", function()
  local A = ol.rng(3):normal { 3, 3 }
  local game = ol.game { value = bilinear(A), x_set = simplex, y_set = box }
  local start = { x = { 0.2, 0.3, 0.5 }, y = { 0, 0, 0 } }

  local cases = { { x_optimizer = { method = "adam" }, y_optimizer = { method = "rmsprop" } } }
  for _, method in ipairs(METHODS) do
    cases[#cases + 1] = { method = method }
    cases[#cases + 1] = { method = method, lr = 0.1, output = "average" }
  end
  for i, options in ipairs(cases) do
    it(("resumes bit for bit (%d: %s)"):format(i, options.method), function()
      local path = support.temp_path ".npz"
      options.max_iter = 60
      local whole, first =
        ol.minimax(game, start.x, start.y, options), ol.solver(game, start, options)
      first:step(13)
      first:save(path)
      local r = ol.solver(game, start, options):restore(path):run()
      assert.all_near({ whole.x, whole.y, whole.iterations }, { r.x, r.y, r.iterations }, 0)
      assert.all_near(whole.history.y_average, r.history.y_average, 0)
    end)
  end

  it("refuses the checkpoint of other options", function()
    local path = support.temp_path ".npz"
    steps(game, start.x, start.y, 5, { lr = 0.1, checkpoint = path })
    for _, other in ipairs { { lr_y = 0.2 }, { y_set = simplex }, { y_set = false } } do
      other.lr, other.checkpoint = 0.1, path
      assert.error_matches(function()
        steps(game, start.x, start.y, 9, other)
      end, "of another run")
    end
  end)

  it("shows both players to callbacks and metrics", function()
    local seen
    local r = ol.minimax(xy, 1, 2, {
      method = "gda",
      lr = 0.5,
      metrics = { product = xy },
      callback = function(solver)
        seen = { solver.x, solver.y }
        return solver.iteration == 2
      end,
    })
    assert.same({ "stopped", { -1.25, 2.5 } }, { r.status, seen })
    assert.all_near({ 2, 0, -3.125 }, r.history.product, 0)
  end)

  it("returns the pair with the smallest gradient as the best", function()
    local r = steps(xy, 1, 2, 50, { method = "gda", lr = 0.5, output = "best" })
    assert.same({ 1, 2 }, { r.x, r.y })
  end)

  it("honors a player's penalty", function()
    local r = ol.minimax(
      function(x, y)
        return (x - 3) ^ 2 / 2 - (y - 5) ^ 2 / 2
      end,
      0,
      0,
      {
        lr = 0.5,
        x_optimizer = { method = "sgd", prox = ol.prox.l1(1) },
        y_optimizer = { method = "sgd", prox = ol.prox.l1(2) },
      }
    )
    assert.all_near({ 2, 3, 2.5 - 8, 0 }, { r.x, r.y, r.value, (r:gap()) }, 1e-12)
  end)

  it("names what is wrong with its input", function()
    for message, options in pairs {
      ["did you mean 'x_set'"] = { xset = box },
      ["did you mean 'gda'"] = { method = "gd" },
      ["use `x_set` and `y_set`"] = { set = box },
      ["no `target`"] = { target = 0 },
      ["`y_set` must come from ol.sets"] = { y_set = { -1, 1 } },
      ["2 lower bounds, but the point has 3"] = { x_set = ol.sets.box({ 0, 0 }, 1) },
      ["only method 'gda' takes turns"] = { method = "optimistic", alternate = true },
      ["x needs `lr`"] = { lr_y = 0.1 },
      ["'lr_y'"] = { lr = 0.1, lr_y = -1 },
      ["needs the objective"] = { lr = 0.1, x_optimizer = { method = "lbfgs" } },
    } do
      assert.error_matches(function()
        ol.minimax(game, start.x, start.y, options)
      end, message)
    end
    assert.error_matches(function()
      ol.minimax(game, start.x, { 1, 2 })
    end, "shape")
    assert.error_matches(function()
      ol.minimax(xy, 1)
    end, "a start for both players")
    assert.error_matches(function()
      ol.minimize(ol.sin, 1, { method = "gda" })
    end, "use it with ol.minimax")
  end)
end)
