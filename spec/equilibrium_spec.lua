local ol = require "optlua"
require "optlua.busted"

local box, simplex = ol.sets.box(-1, 1), ol.sets.simplex()

local function xy(x, y)
  return x * y
end

describe("ol.duality_gap", function()
  it("gives the gap and both best replies' values", function()
    assert.all_near(
      { 0.75, -0.25, 0.5 },
      { ol.duality_gap(xy, 0.5, -0.25, { x_set = box, y_set = box }) },
      1e-14
    )
    local function f(x, y)
      return x ^ 2 + x * y - y ^ 2
    end
    assert.all_near({ 6.25, -5, 1.25 }, { ol.duality_gap(f, 1, 2) }, 1e-12)
  end)

  it("is max(x A) - min(A y) on simplices, at any scale", function()
    local rng = ol.rng(1)
    for _, scale in ipairs { 1e-9, 1, 1e9 } do
      local A = scale * rng:normal { 7, 30 }
      local x, y = rng:normal(7):softmax(), rng:normal(30):softmax()
      local game = ol.game {
        value = function(u, v)
          return u:dot(A:dot(v))
        end,
        x_set = simplex,
        y_set = simplex,
      }
      local gap = ol.duality_gap(game, x:totable(), y:totable())
      assert.near(x:dot(A):max() - A:dot(y):min(), gap, 1e-12 * scale)
    end
  end)

  it("is infinite if a player can gain without limit", function()
    assert.same({ math.huge, -math.huge, math.huge }, { ol.duality_gap(xy, 1, 1) })
    assert.same({ math.huge, -2, math.huge }, { ol.duality_gap(xy, 1, 2, { x_set = box }) })
    local upward = ol.sets.box(0, math.huge)
    assert.equal(math.huge, (ol.duality_gap(xy, 1e-9, 0, { x_set = box, y_set = upward })))
    assert.equal(0, (ol.duality_gap(xy, 0, 0)))
  end)

  it("finds a best reply at a kink", function()
    local function f(x, y)
      return x:abs():sum() + x:dot(y)
    end
    local sets = { x_set = ol.sets.box(-3, 3), y_set = box }
    assert.all_near({ 6, 0, 6 }, { ol.duality_gap(f, { 1, 2 }, { 0.5, 0.2 }, sets) }, 1e-10)
  end)

  it("finds a best reply where many kinks meet", function()
    local rng = ol.rng(1)
    local A, best = rng:normal { 90, 30 }, simplex:project(rng:normal(30) / 10)
    local _, least = ol.duality_gap(function(x, y)
      return A:dot(x - best):abs():max() + 1 - y ^ 2
    end, ol.ones(30) / 30, 0, { x_set = simplex })
    assert.near(1, least, 1e-9)
  end)

  it("gives no number where it has none", function()
    assert.error_matches(function()
      ol.duality_gap(function(x, y)
        return ol.log(x) * y
      end, -1, 1)
    end, "best reply was not found.*log")
    assert.error_matches(function()
      ol.duality_gap(xy, 1, 1, { xset = box })
    end, "did you mean 'x_set'")
    assert.error_matches(function()
      ol.minimize(ol.cos, 1):gap()
    end, "only the result of a game")
  end)
end)

describe("a result's gap", function()
  it("is not made infinite by the rounding of a linear player's slope", function()
    for seed = 1, 10 do
      local rng = ol.rng(seed)
      local C, d = rng:normal { 3, 6 }, rng:normal(3)
      local r = ol.minimax(function(x, y)
        return x:dot(x) / 2 + y:dot(C:dot(x) - d)
      end, ol.zeros(6), ol.zeros(3))
      local least = d:dot(ol.linalg.solve(C:dot(C:transpose()), d)) / 2
      assert.all_near({ 0, least, least }, { r:gap() }, 1e-9)
    end
    local r = ol.minimax(function(x, y)
      return 3 * x * y - x - y - (x - 1 / 3) ^ 4
    end, 1 / 3, 1 / 3)
    assert.equal(math.huge, r:gap())
  end)

  it("comes back from ol.map", function()
    local results = ol.map({ 0.5, -0.25 }, function(start)
      local own = ol.sets.box(-1, 1)
      return { ol.minimax(xy, start, 0, { x_set = own, y_set = own, max_iter = 0 }) }
    end)
    assert.all_near({ 0.5, 0, 0.5 }, { results[1][1]:gap() }, 1e-15)
    assert.near(0.25, results[2][1]:gap(), 1e-15)
    local noisy = ol.map({ 1 }, function()
      return ol.minimax(xy, 1, 1, { sample = function() end, max_iter = 0 })
    end)
    assert.error_matches(function()
      noisy[1]:gap()
    end, "stayed in the worker")
  end)
end)

describe("ol.classify_game", function()
  local function quadratic(a, b, c)
    return function(x, y)
      return a * x ^ 2 + b * x * y + c * y ^ 2
    end
  end

  for _, case in ipairs {
    { "nash", 1, 3, -1 },
    { "minimax", -1, 4, -1 },
    { "neither", -1, 1, -1 },
    { "neither", 1, 0, 1 },
    { "degenerate", 0, 1, 0 },
    { "degenerate", -1, 2, -1 },
    { "nash", 1e-10, 0, -1e10 },
  } do
    local kind, a, b, c = table.unpack(case)
    it(("calls %g x^2 + %g x y + %g y^2 %s, at any scale"):format(a, b, c, kind), function()
      for _, scale in ipairs { 1e-12, 1, 1e12 } do
        local verdict = ol.classify_game(quadratic(scale * a, scale * b, scale * c), 0, 0)
        assert.same(
          { kind, kind == "nash", kind == "nash" or kind == "minimax" },
          { verdict.kind, verdict.nash, verdict.minimax }
        )
      end
    end)
  end

  it("needs a stationary point", function()
    local verdict = ol.classify_game(quadratic(1, 0, -1), 0.01, 0)
    assert.same({ "nonstationary", false, false }, { verdict.kind, verdict.nash, verdict.minimax })
    assert.is_true(ol.classify_game(quadratic(1, 0, -1), 0.01, 0, { tol = 0.1 }).nash)
    assert.is_true(ol.classify_game(quadratic(1, 0, -1), 1e-8, 1e-8).nash)
  end)

  it("does not count curvature that the remaining gradient could cancel", function()
    local verdict = ol.classify_game(function(x, y)
      return x ^ 3 - y ^ 2
    end, 1e-9, 0)
    assert.equal("degenerate", verdict.kind)
  end)

  it("takes players of any structure and size", function()
    local function f(x, y)
      return x.a ^ 2 - x.b:dot(x.b) + 4 * x.b:dot(y) - y:dot(y)
    end
    assert.equal("minimax", ol.classify_game(f, { a = 0, b = { 0, 0 } }, { 0, 0 }).kind)
  end)
end)
