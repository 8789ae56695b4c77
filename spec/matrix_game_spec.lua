local ol = require "optlua"
require "optlua.busted"

---Recomputes all that a result claims. `accuracy` is a share of the largest payoff.
local function assert_solved(A, r, accuracy)
  local size = math.max(A:abs():max(), 1e-300)
  assert.is_true(r.x:min() >= 0 and r.y:min() >= 0)
  assert.all_near({ 1, 1 }, { r.x:sum(), r.y:sum() }, 1e-14)
  local upper, lower = r.x:dot(A):max(), A:dot(r.y):min()
  assert.near(upper - lower, r.gap, 4e-15 * size)
  assert.near(r.x:dot(A:dot(r.y)), r.value, 4e-15 * size)
  assert.near(0, r.gap, accuracy * size)
  assert.same({ A:min(1):max(), A:max(2):min() }, { r.pure_lower, r.pure_upper })
  assert.is_true(r.converged)
end

local function sparse_of(A)
  local rows, columns, values = {}, {}, {}
  for i, row in ipairs(A:totable()) do
    for j, value in ipairs(row) do
      if value ~= 0 then
        rows[#values + 1], columns[#values + 1], values[#values + 1] = i, j, value
      end
    end
  end
  return ol.sparse(rows, columns, values, A:shape())
end

describe("ol.matrix_game", function()
  it("agrees with SciPy's linear program", function()
    local r = ol.matrix_game { { 3, -1, 0, 2 }, { -2, 4, 1, -1 }, { 0, 1, -3, 5 } }
    assert.near(0.98, r.value, 1e-14)
    assert.all_near({ 0.58, 0.38, 0.04 }, r.x, 1e-14)
    assert.all_near({ 0.42, 0.48, 0, 0.1 }, r.y, 1e-14)
    assert.equal(0, r.y[3])
    assert.matches("^converged: the 3 by 4 game has the value 0.98", tostring(r))
  end)

  it("needs no mixing where a pure pair is an equilibrium", function()
    local r = ol.matrix_game { { 4, 9 }, { 2, 3 }, { 1, 7 } }
    assert.same({ { 0, 1, 0 }, { 0, 1 }, 3, 0 }, { r.x:totable(), r.y:totable(), r.value, r.gap })
    for _, A in ipairs { ol.full({ 3, 5 }, -7), ol.zeros { 2, 2 }, ol.tensor { { 5 } } } do
      assert_solved(A, ol.matrix_game(A), 0)
    end
    assert.equal(5, ol.matrix_game({ { 2, 5, -1 } }).value)
    assert.equal(-1, ol.matrix_game({ { 2 }, { 5 }, { -1 } }).value)
  end)

  it("gets the value of a diagonal game right across 16 orders of magnitude", function()
    local d = 10 ^ ol.linspace(-8, 8, 9)
    local r = ol.matrix_game(ol.diag(d))
    assert.near(1, r.value * (1 / d):sum(), 1e-12)
    assert.all_near(ol.ones(9), r.x * d / r.value, 1e-10)
  end)

  local rng = ol.rng(5)
  local function normal(m, n)
    return rng:normal { m, n }
  end
  for _, case in ipairs {
    { "random", normal },
    {
      "degenerate",
      function(m, n)
        return rng:integers(-1, 1, { m, n }):astype "float64"
      end,
    },
    {
      "low-rank",
      function(m, n)
        return normal(m, 2):dot(normal(2, n))
      end,
    },
    {
      "repetitive",
      function(m, n)
        local A = normal(m, n)
        return ol.concat({ ol.concat { A, A }, ol.concat { A, A } }, 2)
      end,
    },
    {
      "badly scaled",
      function(m, n)
        return normal(m, n) * 10 ^ (3 * normal(m, 1)) * 10 ^ (3 * normal(1, n))
      end,
    },
    {
      "offset, huge and tiny",
      function(m, n)
        return (normal(m, n) + rng:integers(0, 1) * 1e9) * 10 ^ rng:integers(-290, 290)
      end,
    },
  } do
    it("solves " .. case[1] .. " games, dense and sparse", function()
      for _ = 1, 20 do
        local A = case[2](rng:integers(2, 20), rng:integers(2, 20))
        assert_solved(A, ol.matrix_game(A), 1e-12)
        assert_solved(A, ol.matrix_game(sparse_of(A)), 1e-12)
      end
    end)
  end

  it("is not blinded by huge payoffs that forbid pairs of choices", function()
    for _ = 1, 30 do
      local shape = { rng:integers(10, 40), rng:integers(10, 40) }
      local huge = rng:uniform(shape):lt(0.1) - rng:uniform(shape):lt(0.05)
      local A = ol.where(huge:eq(0), rng:normal(shape), 1e9 * huge)
      assert_solved(A, ol.matrix_game(A), 1e-15)
      assert_solved(A, ol.matrix_game(sparse_of(A)), 1e-15)
    end
  end)

  it("does not call a rough answer converged because one payoff is huge", function()
    local A = normal(20, 20)
    A[1][1] = 1e15
    for steps = 0, 40, 4 do
      local r = ol.matrix_game(A, { max_iter = steps })
      assert.is_true(not r.converged or r.gap < 1e-8)
    end
  end)

  it("solves a sparse game that is too large to factor", function()
    -- y gains d[i] by matching x, so each mixes in proportion to 1 / d.
    local n = 7000
    local d, index = 1 + rng:uniform(n), ol.range(1, n)
    local r = ol.matrix_game(ol.sparse(index, index, d, { n, n }), { tol = 1e-10 })
    assert.same({ "converged", "primal_dual" }, { r.status, r.method })
    assert.near(1 / (1 / d):sum(), r.value, 1e-10)
    assert.near((r.x * d):max() - (r.y * d):min(), r.gap, 1e-18)
  end)

  it("stops at `tol`, and says so if it falls short", function()
    local A = normal(40, 30)
    local rough, cut = ol.matrix_game(A, { tol = 1e-3 }), ol.matrix_game(A, { max_iter = 2 })
    assert_solved(A, rough, 1e-3 / A:abs():max())
    assert.is_true(rough.iterations < ol.matrix_game(A).iterations)
    assert.same({ "budget", false }, { cut.status, cut.converged })
    assert.near(cut.x:dot(A):max() - A:dot(cut.y):min(), cut.gap, 1e-14)
    assert.equal("stalled", ol.matrix_game(A, { tol = 1e-30 }).status)
  end)

  it("names what is wrong with its input", function()
    for message, arguments in pairs {
      ["must be a matrix"] = { { 1, 2 } },
      ["is empty"] = { ol.zeros { 0, 3 } },
      ["NaN"] = { { { 1, 0 / 0 }, { 0, 1 } } },
      ["did you mean 'tol'"] = { ol.eye(2), { toll = 1 } },
      ["'tol' must be"] = { ol.eye(2), { tol = -1 } },
    } do
      assert.error_matches(function()
        ol.matrix_game(table.unpack(arguments))
      end, message)
    end
  end)
end)
