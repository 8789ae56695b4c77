local ol = require "optlua"
require "optlua.busted"

local rng = ol.rng(1)
local A, w = rng:normal { 40, 4 }, rng:normal(4)
local b = (A:dot(w) + rng:normal(40)):sign()

local function logistic_loss(x, rows, labels)
  return (-labels * rows:dot(x)):softplus()
end

describe("ol.adversarial", function()
  for norm, dual in pairs { [2] = 2, [math.huge] = 1 } do
    local function worst_case(x)
      return (0.3 * x:norm { p = dual } - b * A:dot(x)):softplus():mean() + 0.05 * x:dot(x)
    end
    for name, plain in pairs {
      ["finite sum"] = ol.finite_sum { data = { A, b }, loss = logistic_loss, l2 = 0.1 },
      ["linear model"] = ol.problems.logistic(A, (b + 1) / 2, { l2 = 0.1 }),
    } do
      local robust = ol.adversarial(plain, { radius = 0.3, norm = norm })
      it(("has the known worst case of a %s in the norm %g"):format(name, norm), function()
        assert.near(worst_case(w), robust(w), 1e-14)
        assert.all_near(ol.grad(worst_case)(w), ol.grad(robust)(w), 1e-14)
        local moved = A - 0.3 * ol.outer(b, norm == 2 and w / w:norm() or w:sign())
        local labels = plain.classes and (b + 1) / 2 or b
        assert.all_near(moved, robust:perturb(w, A, labels), 1e-14)
        assert.all_near(moved, robust.perturb(w, A:totable(), labels:totable()), 1e-14)
        assert.all_near(moved, robust:perturb(w), 1e-14)
      end)

      it(("trains a %s in the norm %g, replayed"):format(name, norm), function()
        local options = { method = "gd", lr = 0.5, max_iter = 30 }
        local r = ol.minimize(robust, w, options)
        assert.all_near(ol.minimize(worst_case, w, options).x, r.x, 1e-12)
        assert.is_true(r.replayed)
        r = ol.minimize(robust, w, { method = "sgd", lr = 0.1, batch = 8, epochs = 10 })
        assert.is_true(r.replayed and r.value < robust(w))
      end)
    end
  end

  it("reaches a hinge that the row itself does not touch, and leaves an intercept free", function()
    local rows = ol.sparse({ 1, 2 }, { 1, 1 }, { 2, -4 }, { 2, 1 })
    local plain = ol.problems.squared_hinge(rows, { 1, -1 }, { intercept = true, l2 = 2 })
    local robust = ol.adversarial(plain, { radius = 2 })
    assert.near(0.75 ^ 2 / 2 + 1, robust { 1, 0.25 }, 1e-15)
    assert.all_near({ { 0 }, { -2 } }, robust:perturb { 1, 0.25 }, 0)
  end)

  it("keeps rows of any shape within reach, and never lowers a loss", function()
    local images = rng:normal { 10, 2, 3 }
    local function loss(x, rows)
      return (rows * x):reshape({ #rows, 6 }):sum(2):sin()
    end
    local plain, x = ol.finite_sum { data = { images }, loss = loss }, rng:normal { 2, 3 }
    for _, norm in ipairs { 2, math.huge } do
      local moved = ol.adversarial(plain, { radius = 2, norm = norm, steps = 2 }):perturb(x, images)
      assert.is_true(
        (moved - images):reshape({ 10, 6 }):norm({ p = norm, dim = 2 }):max() < 2 + 1e-14
      )
      assert.is_true((loss(x, moved) - loss(x, images)):min() >= 0)
    end
    assert.equal(plain(x), ol.adversarial(plain, { radius = 0 })(x))
  end)

  it("attacks networks and models of many classes, on other data too", function()
    local labels = 10 * A:argmax(2)
    for _, plain in ipairs { ol.problems.softmax(A, labels), ol.problems.mlp(A, labels) } do
      local x = ol.minimize(plain, plain.x0, { method = "lbfgs", max_iter = 5 }).x
      local robust = ol.adversarial(plain, { radius = 0.5 })
      local rows, theirs = A:slice(1, 9), labels:slice(1, 9)
      local attacked = plain:with_data(robust:perturb(x, rows, theirs), theirs)(x)
      assert.near(attacked, robust:with_data(rows, theirs)(x), 1e-12)
      assert.is_true(attacked > 1.5 * plain:with_data(rows, theirs)(x))
    end
  end)

  it("is trained by variance reduction from the kink at 0", function()
    for _, norm in ipairs { 2, math.huge } do
      local plain = ol.problems.logistic(A, b, { l2 = 0.1 })
      local robust = ol.adversarial(plain, { radius = 0.1, norm = norm })
      local least = ol.minimize(robust, robust.x0).value
      for _, batch in ipairs { 1, 4 } do
        local r = ol.minimize(robust, robust.x0, { method = "svrg", batch = batch, epochs = 15 })
        assert.is_true(r.value - least < 0.05 * (math.log(2) - least))
      end
    end
  end)

  it("names what is wrong with its input", function()
    local plain = ol.problems.logistic(A, b)
    for message, arguments in pairs {
      ["needs a finite sum"] = { logistic_loss, { radius = 1 } },
      ["needs the option 'radius'"] = { plain },
      ["'radius' must be"] = { plain, { radius = -1 } },
      ["must be 2 or math.huge"] = { plain, { radius = 1, norm = 1 } },
    } do
      assert.error_matches(function()
        ol.adversarial(table.unpack(arguments))
      end, message)
    end
  end)
end)
