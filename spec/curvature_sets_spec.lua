local ol = require "optlua"
require "optlua.busted"

local function weighted(weights)
  return function(x)
    return (ol.tensor(weights) * x ^ 2):sum() / 2
  end
end

for _, matrix_free in ipairs { false, true } do
  local function classify(f, x, options)
    options.matrix_free = matrix_free
    return ol.classify(f, x, options)
  end

  describe(matrix_free and "classify by products" or "classify", function()
    local box, sphere = ol.sets.box(0, 1), ol.sets.sphere(2)

    it("leaves out the variables that a bound holds", function()
      local f = weighted { 3, -1 }
      local held = classify(f, { 0, 1 }, { set = ol.sets.box(-1, 1) })
      assert.same({ "minimum", 3, 0 }, { held.kind, held.lambda_min, held.grad_norm })
      assert.equal("minimum", classify(ol.sum, { 0, 0 }, { set = box }).kind)
      assert.equal("nonstationary", classify(ol.sum, { 0, 1 }, { set = box }).kind)
    end)

    it("looks behind a bound that bears no force", function()
      local point = classify(weighted { 1, -1 }, { 0, 0 }, { set = box })
      assert.equal("saddle", point.kind)
      assert.all_near({ 0, 1 }, point.direction, 1e-12)
      -- x y curves down only across the bounds, and x^3 falls only outside them.
      assert.equal("degenerate", classify(ol.prod, { 0, 0 }, { set = box }).kind)
      local function cube(x)
        return x ^ 3
      end
      assert.equal("degenerate", classify(cube, 0, { set = box }).kind)
      assert.equal("saddle", classify(cube, 0, { set = ol.sets.box(-1, 0) }).kind)
    end)

    it("leaves out the zeros of a penalty, and counts its curvature", function()
      local function f(x)
        return (x[1] - 3) ^ 2 / 2 - x[2] ^ 2 + x[2] / 2
      end
      local lasso = classify(f, { 2, 0 }, { prox = ol.prox.l1(1) })
      assert.same({ "minimum", 1 }, { lasso.kind, lasso.lambda_min })
      assert.equal("nonstationary", classify(f, { 2.75, 0 }, { prox = ol.prox.l1(0.25) }).kind)
      assert.near(2, classify(f, { 1, 0 }, { prox = ol.prox.elastic_net(1, 1) }).lambda_min, 1e-12)
      local group = classify(function(x)
        return ((x - ol.tensor { 3, 4, 0.1 }) ^ 2):sum() / 2
      end, { 2.4, 3.2, 0 }, { prox = ol.prox.group_l2(1, { { 1, 2 }, { 3 } }) })
      assert.equal("minimum", group.kind)
      assert.all_near({ 1, 1.25 }, { group.lambda_min, group.lambda_max }, 1e-12)
    end)

    it("ranks the eigenvectors of a quadratic on a sphere", function()
      local Q = ol.linalg.qr(ol.rng(1):normal { 3, 3 })
      local function f(x)
        return weighted { 1, 2, 4 }(x:dot(Q))
      end
      local ranks = { { "minimum", 1, 3 }, { "saddle", -1, 2 }, { "maximum", -3, -2 } }
      for i, expected in ipairs(ranks) do
        local point = classify(f, 2 * Q:column(i), { set = sphere })
        assert.equal(expected[1], point.kind)
        assert.all_near({ expected[2], expected[3] }, { point.lambda_min, point.lambda_max }, 1e-12)
        assert.near(0, point.direction and point.direction:dot(Q:column(i)) or 0, 1e-14)
      end
      assert.equal("degenerate", classify(weighted { 1, 1, 1 }, 2 * Q[1], { set = sphere }).kind)
    end)

    it("finds a cubic term that the sphere's own bending makes", function()
      -- On the unit circle near (1, 0), x y - y is -y^3 / 2 to leading order.
      local point = classify(function(x)
        return x[1] * x[2] - x[2]
      end, { 1, 0 }, { set = ol.sets.sphere(1) })
      assert.same({ "saddle", 3 }, { point.kind, point.order })
      assert.all_near({ 0, 1 }, point.direction, 1e-12)
    end)

    it("follows the boundary of a ball, a simplex and an L1 ball", function()
      local f, ball = weighted { -1, -2 }, ol.sets.ball(1)
      assert.equal("maximum", classify(f, { 0, 0 }, { set = ball }).kind)
      assert.equal("saddle", classify(f, { 1, 0 }, { set = ball }).kind)
      assert.equal("minimum", classify(f, { 0, 1 }, { set = ball }).kind)
      for _, set in ipairs { ol.sets.simplex(), ol.sets.l1_ball(1) } do
        assert.equal("minimum", classify(f, { 1, 0 }, { set = set }).kind)
        assert.near(-1.5, classify(f, { 2 / 3, 1 / 3 }, { set = set }).lambda_min, 1e-12)
        assert.equal("nonstationary", classify(f, { 0.5, 0.5 }, { set = set }).kind)
      end
    end)

    it("refuses a point outside the set", function()
      for _, set in ipairs { box, sphere, ol.sets.simplex() } do
        assert.error_matches(function()
          classify(ol.sum, { 3, 0 }, { set = set })
        end, "not in the set")
      end
    end)
  end)
end

describe("spectrum on a sphere", function()
  it("has tangent eigenvectors, and one fewer", function()
    local result = ol.spectrum(weighted { 1, 2, 4 }, { 0, 1, 0 }, { set = ol.sets.sphere(1) })
    assert.all_near({ -1, 2 }, result.values, 1e-14)
    assert.all_near({ { 1, 0 }, { 0, 0 }, { 0, 1 } }, result.vectors:abs(), 1e-14)
  end)
end)
