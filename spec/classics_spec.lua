local ol = require "optlua"
require "optlua.busted"

local mgh, classics = require "spec.support.mgh", require "spec.support.classics"

-- The minima are published to six digits.
local function assert_solved(problem, r)
  assert.equal("converged", r.status, r.message)
  local value, found = problem.f(r.x:totable()), false
  for _, minimum in ipairs(problem.minima) do
    found = found or math.abs(value - minimum) <= 1e-5 * math.abs(minimum) + 1e-13
  end
  assert.is_true(found, ("ended at the value %.10g"):format(value))
  for i, expected in ipairs(problem.x or {}) do
    assert.near(expected, r.x[i], 1e-7 * (expected == 0 and 1 or math.abs(expected)))
  end
end

describe("the default method, from the standard start,", function()
  for _, problems in ipairs { mgh, classics } do
    for _, problem in ipairs(problems) do
      it("solves " .. problem.name, function()
        assert_solved(problem, ol.minimize(problem.f, problem.x0))
      end)
    end
  end

  for _, problem in ipairs(mgh) do
    it("solves " .. problem.name .. " as least squares", function()
      local residuals = ol.least_squares(function(x)
        return ol.tensor(problem.residuals(x))
      end)
      assert_solved(problem, ol.minimize(residuals, problem.x0))
    end)
  end
end)
