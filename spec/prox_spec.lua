local ol = require "optlua"
require "optlua.busted"

describe("a set", function()
  it("projects on the simplex at any scale", function()
    for _, case in ipairs {
      { { 0.2, -0.4 }, { 0.8, 0.2 } },
      { { 0.9, 0.5, -0.2 }, { 0.7, 0.3, 0 } },
      { { 1e17, 1e17 }, { 0.5, 0.5 } },
      { { 0, -math.huge }, { 1, 0 } },
      { { math.huge, 5 }, { 1, 0 } },
    } do
      assert.all_near(case[2], ol.sets.simplex():project(case[1]), 1e-15)
    end
  end)

  it("projects on the others", function()
    assert.all_near({ 0, 0.5, 2 }, ol.sets.box(0, { 1, 1, 2 }):project { -3, 0.5, 7 }, 0)
    assert.all_near({ 1.6, 1.8 }, ol.sets.ball(1, { 1, 1 }):project { 4, 5 }, 1e-15)
    assert.all_near({ 0.6, 0.8 }, ol.sets.ball(1):project { 3e300, 4e300 }, 1e-15)
    assert.all_near({ 0.1, 0.2 }, ol.sets.ball(1):project { 0.1, 0.2 }, 0)
    assert.all_near({ 1.5, -0.5, 0 }, ol.sets.l1_ball(2):project { 3, -2, 1 }, 1e-15)
    assert.all_near({ a = 3, b = { 4 } }, ol.sets.sphere(5):project { a = 0.3, b = { 0.4 } }, 1e-15)
    assert.equal(5, ol.sets.sphere(5):project({ 0, 0 }):norm())
  end)

  it("finds the point that no other of the set is at an acute angle to", function()
    local rng = ol.rng(3)
    for _, set in ipairs {
      ol.sets.simplex(),
      ol.sets.l1_ball(2),
      ol.sets.ball(2),
      ol.sets.box(-1, 0.5),
    } do
      for n = 1, 40 do
        local x = 3 * rng:normal(n)
        local nearest, other = set:project(x), set:project(3 * rng:normal(n))
        assert.is_true((x - nearest):dot(other - nearest) < 1e-12, tostring(set))
        assert.all_near(nearest, set:project(nearest), 1e-14)
      end
    end
  end)
end)

describe("a penalty", function()
  it("has its prox and its value", function()
    assert.all_near({ 2, 0, -1 }, ol.prox.l1(2)({ 3, 0.5, -2 }, 0.5), 0)
    assert.all_near({ 3, 0 }, ol.prox.l1 { 0, 9 }({ 3, 3 }, 1), 0)
    assert.all_near({ 1, 0 }, ol.prox.elastic_net(2, 2)({ 3, 0.5 }, 0.5), 0)
    assert.equal(2 * 4 + 10, ol.prox.elastic_net(2, 2):value { 3, -1 })
    for _, groups in ipairs { { { 1, 3 }, { 2 } }, { 1, 2, 1 } } do
      assert.all_near({ 2.4, 0, 3.2 }, ol.prox.group_l2(1, groups)({ 3, 0.5, 4 }, 1), 1e-15)
      assert.equal(11.5, ol.prox.group_l2({ 2, 3 }, groups):value { 3, 0.5, 4 })
    end
    assert.equal("elastic_net({1, 2}, 0.5)", tostring(ol.prox.elastic_net({ 1, 2 }, 0.5)))
  end)
end)

describe("a constrained run", function()
  -- Coupled and unevenly scaled, so that a projection in the wrong metric ends elsewhere. Each
  -- problem is built around its solution, from the gradient that the conditions for one ask of it.
  local H = ol.tensor { { 4, 1, 0 }, { 1, 2, -0.5 }, { 0, -0.5, 1 } }
  local function problem_with(solution, gradient)
    solution, gradient = ol.tensor(solution), ol.tensor(gradient)
    return function(x)
      return (x - solution):dot(H:dot(x - solution)) / 2 + gradient:dot(x - solution)
    end
  end

  local shrink = ol.prox.custom {
    value = function(x)
      return x:abs():sum()
    end,
    prox = function(x, step)
      return x - x:clamp(-step, step)
    end,
  }
  local cases = {
    { set = ol.sets.box(-1, { 1, 2, 3 }), x = { 1, 0.5, -1 }, g = { -2, 0, 0.3 } },
    { set = ol.sets.ball(3, { 1, 0, 0 }), x = { 2, 2, -2 }, g = { -0.5, -1, 1 } },
    { set = ol.sets.sphere(3), x = { 1, 2, -2 }, g = { 0.1, 0.2, -0.2 } },
    { set = ol.sets.l1_ball(2), x = { 1.5, 0, -0.5 }, g = { -1, 0.2, 1 } },
    { set = ol.sets.simplex(), x = { 0.25, 0.75, 0 }, g = { 1, 1, 3 } },
    { prox = ol.prox.l1(1), x = { 2, 0, -1 }, g = { -1, 0.5, 1 }, value = 3 },
    { prox = ol.prox.elastic_net(1, 2), x = { 2, 0, -1 }, g = { -5, 0.5, 3 }, value = 8 },
    {
      prox = ol.prox.group_l2(1, { { 1, 2 }, { 3 } }),
      x = { 3, 4, 0 },
      g = { -0.6, -0.8, 0.5 },
      value = 5,
      uniform = true,
    },
    { prox = shrink, x = { 2, 0, -1 }, g = { -1, 0.5, 1 }, value = 3, uniform = true },
  }
  local methods = {
    {},
    { method = "gd" },
    { method = "gd", lr = 0.2 },
    { method = "agd" },
    { method = "momentum", lr = 0.02 },
    { method = "nesterov", lr = 0.1, form = "average" },

    { method = "adagrad", lr = 1, adaptive = true },
    { method = "amsgrad", lr = 0.05, adaptive = true },
  }

  for _, case in ipairs(cases) do
    it("reaches the solution under " .. tostring(case.set or case.prox), function()
      for _, row in ipairs(methods) do
        local options = { set = case.set, prox = case.prox }
        for key, value in pairs(row) do
          options[key] = value
        end
        options.adaptive = nil
        local ok, r = pcall(ol.minimize, problem_with(case.x, case.g), { 1, 1, -1 }, options)
        if case.uniform and row.adaptive then
          assert.matches("cannot honor this prox", r)
        else
          assert(ok, r)
          assert.converged(r)
          assert.all_near(case.x, r.x, 1e-8, row.method)
          assert.near(case.value or 0, r.value, 1e-9)
          assert.all_near(ol.eq(ol.tensor(case.x), 0), r.x:eq(0), 0, "exact zeros")
          assert.equal(case.prox == shrink and "degenerate" or "minimum", r.point.kind)
        end
      end
    end)
  end

  it("by lbfgs meets the conditions for a minimum in a box, and never leaves it", function()
    local rng = ol.rng(5)
    for n = 1, 60, 4 do
      local A, b = rng:normal { n + 3, n } * ol.linspace(1, 20, n), 30 * rng:normal(n + 3)
      local function grad(x)
        return (A:dot(x) - b):dot(A)
      end
      local problem = ol.problem {
        value = function(x)
          assert(x:min() >= 0 and x:max() <= 1)
          return ((A:dot(x) - b) ^ 2):sum() / 2
        end,
        grad = grad,
      }
      local r =
        ol.minimize(problem, 2 * rng:normal(n), { method = "lbfgs", set = ol.sets.box(0, 1) })
      assert.converged(r)
      assert.all_near(r.x, (r.x - grad(r.x)):clamp(0, 1), 1e-6)
      assert.is_true(r.iterations < 400)
    end
  end)

  it("does not round away a gradient that is tiny beside x", function()
    for _, method in ipairs { "gd", "lbfgs" } do
      local r = ol.minimize(function(x)
        return 1e-30 * (x - 3) ^ 2
      end, 1, { method = method, set = ol.sets.box(0, 10) })
      assert.near(3, r.x, 1e-10)
    end
  end)

  it("takes a penalty within a set, where the prox of their sum is known", function()
    local target, groups = ol.tensor { 4, -5, 0.5, -1 }, { 1, 1, 2, 2 }
    local function distance(x)
      return ((x - target) ^ 2):sum() / 2
    end
    local ball, positive = ol.sets.ball(1), ol.sets.box(0, math.huge)
    for _, case in ipairs {
      { ol.prox.l1(1), ball, { 0.6, -0.8, 0, 0 } },
      { ol.prox.elastic_net(1, 9), ball, { 0.3, -0.4, 0, 0 } },
      { ol.prox.l1(1), ol.sets.l1_ball(3), { 1, -2, 0, 0 } },
      { ol.prox.group_l2(2, groups), ball, ol.tensor { 4, -5, 0, 0 } / math.sqrt(41) },
      { ol.prox.group_l2(1, groups), positive, { 3, 0, 0, 0 } },
    } do
      for _, method in ipairs { false, "gd", "saga" } do
        local options = { method = method or nil, prox = case[1], set = case[2] }
        local r = ol.minimize(distance, ol.full(4, -9), options)
        assert.converged(r)
        assert.all_near(case[3], r.x, 1e-12)
        assert.near(distance(r.x) + case[1]:value(r.x), r.value, 1e-12)
        options.max_iter = 0
        local start = ol.minimize(distance, ol.full(4, -9), options).x
        assert.all_near(case[2]:project(ol.full(4, -9)), start, 0)
      end
    end
  end)

  it("acts on a point that is long enough for the threads", function()
    local n = 200001
    local x = ol.linspace(-1, 1, n)
    assert.near((n + 1) / 2, ol.prox.l1(1):value(x), 1e-6)
    -- The heights above 0.99 are 1e-5 times 1 to 1000, which sum to 5.005.
    assert.all_near((x - 0.99):relu(), ol.sets.simplex(5.005):project(x), 1e-12)
  end)

  it("goes by the names of a point's fields", function()
    local point = { a = 5, w = { -5, 5 }, deep = { z = 5, y = -5 } }
    local function flat(p)
      return (ol.flatten(p))
    end
    for _, case in ipairs {
      {
        ol.sets.box({ w = 0 }, { a = 1, deep = 2 }),
        { a = 1, w = { 0, 5 }, deep = { z = 2, y = -5 } },
      },
      { ol.sets.box({ deep = { y = 0 } }, 4), { a = 4, w = { -5, 4 }, deep = { z = 4, y = 0 } } },
      { ol.sets.ball(0, { w = { 1, 2 } }), { a = 0, w = { 1, 2 }, deep = { z = 0, y = 0 } } },
    } do
      assert.all_near(flat(case[2]), flat(case[1]:project(point)), 0)
    end
    assert.equal(5 + 10 + 30, ol.prox.l1({ w = { 1, 2 }, deep = 3 }):value(point))
    assert.near(math.sqrt(50) + 5, ol.prox.group_l2(1, { w = 1, a = 2 }):value(point), 1e-14)
    local r = ol.minimize(function(p)
      return (p.a - 5) ^ 2 + (p.b - 5) ^ 2
    end, { a = 0, b = 0 }, { set = ol.sets.box({ a = -1 }, { b = 1 }) })
    assert.all_near({ 5, 1 }, { r.x.a, r.x.b }, 1e-12)
  end)

  it("refuses names and shapes that are not the point's", function()
    local matrix = ol.zeros { 2, 3 }
    for message, case in pairs {
      ["upper bounds have a field 'z'"] = { ol.sets.box(0, { b = 1, z = 2 }), { a = 0, b = 0 } },
      ["field 'p.W'"] = { ol.sets.box({ p = { W = 1 } }, 2), { p = { w = 0 } } },
      ["3 lower bounds for 'w'"] = { ol.sets.box({ w = { 0, 0, 0 } }, 1), { w = { 0, 0 }, b = 0 } },
      ["box is empty: entry 2"] = { ol.sets.box({ b = 2 }, { b = 1 }), { a = 0, b = 0 } },
      ["bounds have the shape {3, 2}"] = { ol.sets.box(0, matrix:transpose()), matrix },
      ["for 'W' have the shape {3, 2}"] = {
        ol.sets.box(0, { W = matrix:transpose() }),
        { W = matrix },
      },
    } do
      assert.error_matches(function()
        case[1]:project(case[2])
      end, message)
    end
  end)

  it("takes norms whose squares are out of range", function()
    assert.all_near(ol.full(4, 0.5), ol.sets.ball(1):project(ol.full(4, 1e308)), 1e-15)
    assert.all_near(ol.full(2, 0.5 ^ 0.5), ol.sets.sphere(1):project { 5e-324, 5e-324 }, 1e-15)
    for _, size in ipairs { 1e-200, 1e200 } do
      local shrunk = ol.prox.group_l2(size, { 1, 1 }) { 3 * size, 4 * size }
      assert.all_near({ 2.4, 3.2 }, shrunk / size, 1e-15)
    end
  end)

  describe("L1 within a box", function()
    -- Each entry is its target, thresholded by 1 and then clipped.
    local target = ol.tensor { 3, -3, 0.5, 9, 0, -4, 2, 5 }
    local box = ol.sets.box({ 0, 0, -1, -1, 1, -9, -9, 2 }, { 9, 9, 1, 4, 2, -1, 0, 2 })
    local problem = ol.problems.linear(ol.eye(8), target)
    local solution = { 2, 0, 0, 4, 1, -3, 0, 2 }

    for _, options in ipairs {
      {},
      { method = "gd" },
      { method = "agd" },
      { method = "svrg" },
      { method = "saga" },
      { method = "adagrad", lr = 3, batch = 8, max_iter = 5000 },
    } do
      it("is solved by " .. (options.method or "the default"), function()
        options.prox, options.set = ol.prox.l1(1 / 8), box
        local r = ol.minimize(problem, ol.full(8, -20), options)
        assert.all_near({ solution, (50.25 / 2 + 12) / 8 }, { r.x, r.value }, 1e-9)
        assert.equal("minimum", ol.classify(problem, r.x, { prox = options.prox, set = box }).kind)
      end)
    end

    it("bounds an intercept without penalizing it, on sparse rows too", function()
      local A = ol.sparse({ 1, 2 }, { 1, 1 }, { 1, -1 }, { 2, 1 })
      local model = ol.problems.linear(A, { 8, 2 }, { intercept = true })
      for high, x in pairs { [4] = { 2, 4 }, [9] = { 2, 5 }, [1] = { 1, 1 } } do
        for _, method in ipairs { false, "saga" } do
          local options =
            { method = method or nil, prox = ol.prox.l1(1), set = ol.sets.box(0, high) }
          local r = ol.minimize(model, model.x0, options)
          assert.all_near(x, r.x, 1e-10)
          assert.equal("minimum", r.point.kind)
        end
      end
    end)
  end)

  it("refuses misuse with its cause", function()
    local function run(options)
      return function()
        ol.minimize(ol.norm, { 1, 2, 3 }, options)
      end
    end
    assert.error_matches(
      run { method = "lbfgs", set = ol.sets.ball(1) },
      "'lbfgs' cannot honor this set"
    )
    assert.error_matches(
      run { set = ol.sets.box({ 0, 0 }, 1) },
      "2 lower bounds, but the point has 3"
    )
    assert.error_matches(
      run { method = "nesterov", lookahead = true, set = ol.sets.ball(1) },
      "cannot honor"
    )
    assert.error_matches(run { set = ol.prox.l1(1) }, "pass it as `prox`")
    assert.error_matches(run { prox = ol.prox.l1(1), set = ol.sets.ball(1, 2) }, "both")
    assert.error_matches(run { prox = ol.prox.group_l2(1, { { 4 } }) }, "a group has entry 4")
    assert.matches("box is empty: entry 2", select(2, pcall(ol.sets.box, { 0, 2 }, 1)))
    assert.matches("weight must be finite and at least 0", select(2, pcall(ol.prox.l1, -1)))
    assert.matches("may not overlap", select(2, pcall(ol.prox.group_l2, 1, { { 1, 2 }, { 2 } })))
  end)
end)

describe("bounds and weights with names or rows", function()
  local start = { a = 5, b = { 5, 5 } }

  it("go to the fields of the same names, and a flat list in the order of ol.flatten", function()
    local expected = { a = 1, b = { 2, 3 } }
    assert.all_near(expected, ol.sets.box(0, expected):project(start), 0)
    assert.all_near(expected, ol.sets.box(0, { 1, 2, 3 }):project(start), 0)
    local lists, tensors = { { 1, 2 }, { 3, 4 } }, { ol.full(2, 5), ol.full(2, 5) }
    assert.all_near(lists, ol.sets.box(0, lists):project(tensors), 0)
    assert.all_near(lists, ol.sets.box(lists, tensors):project(ol.zeros { 2, 2 }), 0)
  end)

  it("are refused if the point has other names or shapes, even with as many entries", function()
    local other = { b = { 1, 1 }, z = 1 }
    for pattern, case in pairs {
      ["upper bounds have a field 'z'"] = { start, { set = ol.sets.box(0, other) } },
      ["center have a field 'z'"] = { start, { set = ol.sets.ball(1, other) } },
      ["weights have a field 'z'"] = { start, { prox = ol.prox.l1(other) } },
      ["labels have a field 'z'"] = { start, { prox = ol.prox.group_l2(1, other) } },
      ["2 lower bounds for 'a'"] = { start, { set = ol.sets.box({ a = { 0, 0 }, b = 0 }, 9) } },
      ["shape {3, 2}, but"] = { ol.ones { 2, 3 }, { set = ol.sets.box(0, ol.ones { 3, 2 }) } },
    } do
      assert.error_matches(function()
        ol.minimize(function(p)
          return ol.flatten(p):norm()
        end, table.unpack(case))
      end, pattern)
    end
  end)
end)
