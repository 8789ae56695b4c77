-- An objective may fill a tensor piece by piece, and read across the pieces.
local ol = require "optlua"
require "optlua.busted"

local memory = require("optlua.core").internal.memory

local ROWS, COLUMNS = 200, 4

-- Each gives a part of the top of M, so that parts often overlap. All have 1, 2 or 4 entries.
local parts = {
  function(M, i)
    return M[i]
  end,
  function(M, i, j)
    return M[i]:slice(j, j)
  end,
  function(M, i, j)
    return M:column(j):slice(i, i + 1)
  end,
  function(M, i, j)
    return M:reshape(-1):slice(i + j, i + j + 3)
  end,
}

local function random_objective(rng)
  local function random_place()
    return { rng:integers(1, #parts), rng:integers(1, 4), rng:integers(1, COLUMNS) }
  end
  local moves = {}
  for i = 1, rng:integers(2, 30) do
    moves[i] = { from = random_place(), to = random_place() }
  end
  local weights = rng:normal { ROWS, COLUMNS }
  return function(x)
    local M = weights * x[1]
    for _, move in ipairs(moves) do
      local from = parts[move.from[1]](M, table.unpack(move.from, 2))
      local to = parts[move.to[1]](M, table.unpack(move.to, 2))
      to:set(ol.sin(to * x[2] + from:dot(x:slice(1, #from))))
      M[move.from[2]][move.to[3]] = M[move.to[2]][move.from[3]] * x[3]
    end
    return (M * weights):sum()
  end
end

describe("writes inside an objective", function()
  it("give the value and slopes that they give on plain tensors", function()
    local rng = ol.rng(1)
    for _ = 1, 100 do
      local f = random_objective(rng)
      for _ = 1, 2 do
        local x = rng:uniform(4) / 2
        assert.near(f(x), ol.value_and_grad(f)(x), 1e-10)
        assert.is_true(ol.check_grad(f, x) < 1e-6)
      end
    end
  end)

  it("take memory in proportion to a trajectory's length", function()
    local function bytes_for(steps)
      local function f(x)
        local path = ol.zeros { steps, 4 }
        path[1] = x
        for i = 2, steps do
          path[i] = path[i - 1] + ol.sin(path[i - 1]) / steps
          path[i][1] = path[i][2] / 2
        end
        return path:sum()
      end
      collectgarbage()
      local before = memory()
      local gradient = ol.grad(f)
      gradient(ol.ones(4))
      return memory() - before, gradient
    end
    assert.is_true(bytes_for(3000) < 30 * bytes_for(300))
  end)
end)
