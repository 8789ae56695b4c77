local ol = require "optlua"
local sums = require "spec.support.sums"
local support = require "spec.support"
require "optlua.busted"

describe("a linear model", function()
  local A, signs = sums.classification(60, 4, 0.6)
  local classes = ol.rng(2):integers(1, 3, 60)

  it("has each built-in loss's value", function()
    local rows, x = { { 1, 2 }, { -1, 1 } }, { 0.5, -1 }
    assert.near((2.5 ^ 2 + 3.5 ^ 2) / 4, ol.problems.linear(rows, { 1, 2 })(x), 1e-15)
    assert.near(2.5 ^ 2 / 2, ol.problems.squared_hinge(rows, { 7, 9 })(x), 1e-15)
    local logistic = (math.log(1 + math.exp(-1.5)) + math.log(1 + math.exp(1.5))) / 2
    assert.near(logistic, ol.problems.logistic(rows, { 0, 1 })(x), 1e-15)
    assert.near(logistic, ol.problems.softmax(rows, { 0, 1 }) { { 0, 0.5 }, { 0, -1 } }, 1e-15)
  end)

  local targets = { logistic = signs, linear = signs, squared_hinge = signs, softmax = classes }
  local storages = { A, ol.sparse(A), A:astype "float32", A:transpose():copy():transpose() }
  for name, b in pairs(targets) do
    for _, data in ipairs(storages) do
      it(("has the Hessian that differentiating %s gives"):format(name), function()
        local problem = ol.problems[name](data, b, { l2 = 0.1, intercept = true })
        local x = problem:random_start(ol.rng(3))
        local function plain(at)
          return problem(at)
        end
        assert.all_near(ol.spectrum(plain, x).values, ol.spectrum(problem, x).values, 1e-12)
        local r = ol.minimize(problem, problem.x0)
        assert.converged(r)
        assert.near(0, ol.grad(plain)(r.x):norm(), 1e-12)
      end)
    end
  end

  it("has the Hessian of a loss that is not convex", function()
    local problem = ol.linear_model {
      A = A,
      b = signs,
      intercept = true,
      loss = function(z, b)
        return (z * b):sin()
      end,
    }
    local x = problem:random_start(ol.rng(1))
    local expected = ol.linalg.eigvalsh(ol.hessian(function(at)
      return problem(at)
    end)(x))
    assert.all_near(expected, ol.spectrum(problem, x).values, 1e-13)
  end)

  it("spares the intercept from l2 and prox", function()
    local problem = ol.problems.linear(A, signs + 5, { l2 = 3, intercept = true })
    for _, method in ipairs { "agd", "saga", "svrg" } do
      local r = ol.minimize(problem, problem.x0, { method = method, prox = ol.prox.l1(100) })
      assert.all_near({ 0, 0, 0, 0, signs:mean() + 5 }, r.x, 1e-9)
    end
  end)

  it("predicts the original labels, also on other rows", function()
    local rows = { { -2 }, { -1 }, { 1 }, { 2 }, { 9 }, { 10 } }
    local two = ol.problems.logistic(rows, { 4, 4, 2, 2, 2, 2 }, { l2 = 0.01 })
    local x = ol.minimize(two, two.x0).x
    assert.same({ 4, 2 }, two:predict(x, { { -3 }, { 3 } }):totable())
    assert.near(ol.softplus(-x[1]) + 0.005 * x[1] ^ 2, two:with_data({ { 1 } }, { 4 })(x), 1e-15)
    assert.error_matches(function()
      two:with_data({ { 1 } }, { 3 })
    end, "label 3 at row 1")
    local labels = { 0.5, 0.5, -7, -7, 30, 30 }
    local three = ol.problems.softmax(rows, labels, { l2 = 0.01, intercept = true })
    x = ol.minimize(three, three.x0).x
    assert.same(labels, three:predict(x, rows):totable())
    assert.all_near({ x[1] + x[2] }, three:scores(x, { { 1 } }), 1e-15)
  end)

  it("takes one-hot rows for labels", function()
    local by_label = ol.problems.softmax(A, classes)
    local x = by_label:random_start(ol.rng(1))
    assert.equal(by_label(x), ol.problems.softmax(A, classes:one_hot(3))(x))
    assert.error_matches(function()
      ol.problems.softmax(A, A)
    end, "row 1 is not one%-hot")
  end)

  it("refuses a wrong point, matrix or labels", function()
    local problem = ol.problems.logistic(A, signs, { intercept = true })
    assert.error_matches(function()
      ol.minimize(problem, ol.zeros(4))
    end, "shape {5}.*intercept.*got {4}")
    assert.error_matches(function()
      problem:predict(problem.x0, ol.ones { 2, 3 })
    end, "3 columns, but the model has 4")
    assert.error_matches(function()
      ol.problems.logistic(A, classes)
    end, "two different labels, but has 3")
    assert.error_matches(function()
      ol.problems.linear(signs, signs)
    end, "must be a matrix")
  end)

  it("refuses infinite features and targets, and gives no label to a row with NaN", function()
    local rows = ol.tensor { { 1, 2 }, { 0, -math.huge } }
    for _, data in ipairs { rows, ol.sparse(rows) } do
      assert.error_matches(function()
        ol.problems.logistic(data, { 0, 1 })
      end, "A has an infinite value at row 2, column 2")
    end
    assert.error_matches(function()
      ol.problems.linear(ol.eye(2), { math.huge, 1 })
    end, "b has an infinite value at row 1")
    for _, name in ipairs { "logistic", "softmax" } do
      local model = ol.problems[name](ol.eye(2), { 0, 1 })
      assert.error_matches(function()
        model:predict(model.x0 + 1, { { 1, 2 }, { 3, 4 }, { 0 / 0, 1 } })
      end, "row 3 has no label")
    end
  end)

  it("says so if separable classes leave it without a minimum", function()
    local function message(name, labels, options, set)
      local model = ol.problems[name]({ { 1 }, { 2 }, { -1 } }, labels, options)
      return ol.minimize(model, model.x0, { set = set }).message
    end
    for _, name in ipairs { "logistic", "softmax" } do
      assert.matches("separable.*give `l2`", message(name, { 1, 1, 0 }))
      assert.not_matches("separable", message(name, { 1, 0, 0 }))
      assert.not_matches("separable", message(name, { 1, 1, 0 }, { l2 = 1e-6 }))
      assert.not_matches("separable", message(name, { 1, 1, 0 }, nil, ol.sets.ball(9)))
    end
    assert.not_matches("separable", message("squared_hinge", { 1, 1, 0 }))
  end)

  it("holds less than half of its data's size during a fit", function()
    local bytes_in_use = require("optlua.core").internal.memory
    local dense, labels = sums.classification(60000, 40, 0.5)
    local sparse = ol.sparse(dense)
    for data, bytes in pairs { [dense] = dense:size() * 8, [sparse] = sparse:nnz() * 12 } do
      for _, method in ipairs { "newton", "saga", "sgd" } do
        collectgarbage()
        local before = bytes_in_use()
        local problem = ol.problems.logistic(data, labels, { l2 = 0.1 })
        local s = ol.solver(problem, problem.x0, { method = method })
        s:step(2)
        s:result()
        assert.is_true(bytes_in_use() - before < bytes / 2, method)
      end
    end
  end)

  it("is known to have a strict minimum if it is wide and has an l2 term", function()
    local rng = ol.rng(2)
    local rows, columns = rng:integers(1, 40, 400), rng:integers(1, 3000, 400)
    local wide, labels =
      ol.sparse(rows, columns, rng:normal(400), { 40, 3000 }), rng:normal(40):sign()
    for _, case in ipairs {
      { "logistic", { l2 = 0.1 }, "minimum" },
      { "logistic", { l2 = 0.1, intercept = true }, "minimum" },
      { "softmax", { l2 = 0.1, intercept = true }, "degenerate" }, -- the intercepts may all shift
      { "linear", {}, "degenerate" },
    } do
      local model = ol.problems[case[1]](wide, labels, case[2])
      assert.equal(case[3], ol.minimize(model, model.x0).point.kind)
      assert.equal(case[3], ol.classify(model, ol.minimize(model, model.x0).x).kind)
    end
  end)

  it("knows its constants", function()
    local rows = { { 2, 0 }, { 0, 4 } }
    local linear = ol.problems.linear(rows, { 1, 2 }, { l2 = 1 }):constants()
    assert.all_near({ L = 9, L_max = 17, mu = 3 }, linear, 1e-13)
    local logistic = ol.problems.logistic(ol.sparse(rows), { 1, 2 }, { l2 = 1 }):constants()
    assert.all_near({ L = 3, L_max = 5, mu = 1 }, logistic, 1e-13)
  end)
end)

describe("ol.problems.mlp", function()
  local corners = { { 0, 0 }, { 0, 1 }, { 1, 0 }, { 1, 1 } }

  for _, loss in ipairs { "softmax", "logistic", "squared" } do
    it("learns exclusive or with the " .. loss .. " loss", function()
      local problem = ol.problems.mlp(
        corners,
        { 3, 5, 5, 3 },
        { hidden = { 6, 4 }, loss = loss, l2 = 1e-4 }
      )
      assert.gradient_matches(problem, problem.x0)
      local r = ol.minimize(problem, problem.x0, { tol = 1e-5 })
      assert.all_near({ 3, 5, 5, 3 }, problem:predict(r.x, corners), 0.02)
      assert.near(r.value, problem:with_data(ol.sparse(corners), { 3, 5, 5, 3 })(r.x), 1e-12)
    end)
  end

  it("applies each activation between its layers", function()
    local x =
      { W1 = ol.tensor { { -2, 3 } }, b1 = ol.zeros(2), W2 = ol.ones { 2, 1 }, b2 = ol.zeros(1) }
    for activation, score in pairs {
      relu = 3,
      tanh = 2 / (1 + math.exp(4)) + 2 / (1 + math.exp(-6)) - 2,
      sigmoid = 1 / (1 + math.exp(2)) + 1 / (1 + math.exp(-3)),
      softplus = math.log(1 + math.exp(-2)) + math.log(1 + math.exp(3)),
    } do
      local options = { hidden = 2, activation = activation, loss = "squared" }
      assert.near(score ^ 2 / 2, ol.problems.mlp({ { 1 } }, { 0 }, options)(x), 1e-14, activation)
    end
  end)

  it("takes whole numbers for labels only if they repeat", function()
    local A, prices = ol.rng(1):normal { 40, 2 }, 1000 * ol.range(1, 40)
    assert.is_nil(ol.problems.mlp(A, prices).classes)
    assert.same({ 0, 1000, 2000 }, ol.problems.mlp(A, prices % 3000).classes)
  end)

  it("starts from its seed, in the type of its data", function()
    local function start(seed)
      return ol.problems.mlp(ol.tensor(corners, "float32"), { 1, 2, 2, 1 }, { seed = seed }).x0.W1
    end
    assert.equal("float32", start(1):dtype())
    assert.all_near(start(1), start(1), 0)
    assert.is_false(start(1):allclose(start(2)))
  end)
end)

describe("on LIBSVM data", function()
  -- The least mean logistic loss + |x|^2 / (2n), by scikit-learn and SciPy.
  local optima = {
    heart_scale = 0.3638029611412475,
    a9a = 0.32337958246484744,
    w8a = 0.12618068651051345,
    mushrooms = 0.014485866128334236,
    phishing = 0.18682855053945174,
  }
  for name, optimum in pairs(optima) do
    it("every default step length finds the logistic optimum of " .. name, function()
      local A, b = ol.load_libsvm(support.data("libsvm/" .. name))
      local problem = ol.problems.logistic(A, b, { l2 = 1 / #b })
      assert.near(optimum, ol.minimize(problem, problem.x0).value, 1e-12)
      for _, method in ipairs { "svrg", "sarah", "saga" } do
        local options = { method = method, epochs = 300, target = optimum + 1e-10, certify = false }
        assert.near(optimum, ol.minimize(problem, problem.x0, options).value, 1e-10)
      end
    end)
  end

  it("the lasso has scikit-learn's exact zeros", function()
    local problem = ol.problems.linear(ol.load_libsvm(support.data "libsvm/housing_scale"))
    for _, method in ipairs { false, "agd", "svrg", "sarah", "saga", "page" } do
      local r = ol.minimize(problem, problem.x0, { method = method or nil, prox = ol.prox.l1(0.5) })
      assert.converged(r)
      assert.near(36.150914961135044, r.value, 1e-10)
      assert.same({ 0, 1, 0, 1, 1, 0, 1, 0, 1, 1, 0, 0, 0 }, r.x:eq(0):totable())
    end
  end)

  it("softmax trains on news20 without making it dense", function()
    local A, b = ol.load_libsvm(support.data "libsvm/news20.bz2")
    local problem = ol.problems.softmax(A, b, { l2 = 1e-3 })
    local r = ol.minimize(problem, problem.x0, { method = "sgd", lr = 0.003, epochs = 2 })
    assert.is_true(problem:predict(r.x, A):eq(b):mean() > 0.7)
  end)
end)
